// The Matmul object.

namespace AscendC {
enum class LayoutMode { NONE, BSNGD, SBNGD, BNGS1S2, NORMAL };

// A Matmul's configuration tunes the library's own pipeline, which is not modelled.
struct MatmulConfig { int32_t kind; };
constexpr MatmulConfig CFG_NORM = {0}, CFG_MDL = {1};

template <TPosition Position, CubeFormat Format, typename Element, bool Transposes = false,
          LayoutMode Layout = LayoutMode::NONE>
struct MatmulType {
    using T = Element;
    static constexpr TPosition pos = Position;
    static constexpr CubeFormat format = Format;
    static constexpr bool isTrans = Transposes;
    static constexpr LayoutMode layout = Layout;
};

inline namespace __api {
template <typename A, typename B, typename C, typename Bias = C, const auto& Config = CFG_NORM>
class Matmul : public __matmul {
public:
    using AType = A;
    using BType = B;
    using CType = C;
    using BiasType = Bias;
    Matmul();
    // It picks among the library's own buffers, which are not modelled.
    void SetSubBlockIdx(uint8_t) {}
};
}
template <typename A, typename B, typename C, typename Bias = C, const auto& Config = CFG_NORM>
using MatmulImpl = Matmul<A, B, C, Bias, Config>;
namespace tiling { using AscendC::TCubeTiling; }
}

namespace matmul { using namespace AscendC; }
using AscendC::TCubeTiling;
