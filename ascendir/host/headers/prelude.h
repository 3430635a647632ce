// What precedes each host source, in place of the standard library and the toolkit's headers.
// `std.h` and `containers.h` are the kernels'. `generated.h` is made for each source.

#define __IS_HOST
#define __FIRST_READING
#include "limits.h"
#include "std.h"
namespace AscendC::Std { using namespace std; }
#include "containers.h"
#include "natives.h"
#include "host_algorithms.h"
#include "host_containers.h"
#include "host_strings.h"
#include "host_memory.h"
#include "host_math.h"
#include "graph.h"
#include "platform.h"
#include "contexts.h"
#include "registration.h"
#include "tiling_data.h"
#include "op_common.h"
#include "generated.h"
#include "driver.h"
