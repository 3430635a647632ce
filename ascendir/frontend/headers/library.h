// The high-level library. A function that takes a tiling or a configuration unpacks it here, and
// calls the row of its name with two underscores.

#include "library_tilings.h"

namespace AscendC {
// A sorted record is 8 bytes.
template <typename T> constexpr uint32_t GetSortLen(uint32_t count) { return count * (8 / sizeof(T)); }
template <typename T> constexpr uint32_t GetSortOffset(uint32_t count) { return GetSortLen<T>(count); }

enum class ReducePattern : uint32_t {
    AR, RA, R, ARA, ARAR, ARARA, ARARAR, ARARARA, ARARARAR, ARARARARA,
    RAR, RARA, RARAR, RARARA, RARARAR, RARARARA
};
}

#include "generated_library.h"
