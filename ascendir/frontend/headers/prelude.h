// What precedes every source, in place of the compiler's and the vendor's headers.
// A function without a body is an op of the dialect, or is known to the translator by its name.
// `settings.h`, `tiling.h` and the `generated_*.h` are made for each source.

#include "settings.h"
#include "std.h"
#include "macros.h"
#include "arguments.h"
#include "generated_types.h"
#include "objects.h"
#include "generated_calls.h"
#include "common.h"
#include "scalar.h"
#include "system.h"
#include "pointers.h"
#include "framework.h"
#include "cube.h"
#include "vector.h"
#include "generated_intrinsics.h"
#include "library.h"
#include "matmul.h"
#include "groups.h"
#include "tiling.h"

#ifndef __HAS_DEFAULT_TILING
#undef __DECLARE_DEFAULT_TILING
#define __DECLARE_DEFAULT_TILING(...) using __DefaultTiling = __VA_ARGS__;
#endif

#define __PRELUDE_ENDS
#include "settings.h"
