#pragma once
#include <cstdint>

struct ScaledAddTiling {
    uint32_t length;    // Of all blocks together, in elements.
    uint32_t perBlock;  // The last block may have fewer.
    uint32_t tile;
    float scale;
};
