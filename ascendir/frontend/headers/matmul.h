// The names of the Matmul library that every source gets. The rest is in `matmul_object.h`.

namespace AscendC::tiling { using AscendC::TCubeTiling; }
namespace matmul { using namespace AscendC; }
using AscendC::TCubeTiling;
