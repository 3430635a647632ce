// y = 2 * x in tiles of 8 rows, with PTO's C++ library. Nothing keeps the next TLOAD from
// overwriting a tile that TSTORE still reads: --verify-sync finds that, and --auto-sync fixes it.
#include <pto/pto-inst.hpp>

using namespace pto;

constexpr int ROWS = 8, COLUMNS = 256;
using Rows = GlobalTensor<float, Shape<1, 1, 1, ROWS, COLUMNS>, Stride<1, 1, 1, COLUMNS, 1>>;

__global__ AICORE void pto_scale(__gm__ float *x, __gm__ float *y, uint32_t tiles)
{
    Tile<TileType::Vec, float, ROWS, COLUMNS> tile;
    TASSIGN(tile, 0);
    for (uint32_t i = 0; i < tiles; ++i) {
        Rows from(x + i * ROWS * COLUMNS), to(y + i * ROWS * COLUMNS);
        TLOAD(tile, from);
        set_flag(PIPE_MTE2, PIPE_V, EVENT_ID0);
        wait_flag(PIPE_MTE2, PIPE_V, EVENT_ID0);
        TMULS(tile, tile, 2.0f);
        set_flag(PIPE_V, PIPE_MTE3, EVENT_ID0);
        wait_flag(PIPE_V, PIPE_MTE3, EVENT_ID0);
        TSTORE(to, tile);
    }
}
