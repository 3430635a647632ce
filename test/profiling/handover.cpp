// The cube core hands products to a vector core through SLOTS slots in GM, and gets nothing back.
#include "kernel_operator.h"
using namespace AscendC;

extern "C" __global__ __aicore__ void handover(GM_ADDR slots, GM_ADDR y)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_1);
    constexpr uint32_t TILES = 32, SIDE = 64, TILE = SIDE * SIDE, FULL = 1, EMPTY = 2;
    GlobalTensor<float> between, to;
    between.SetGlobalBuffer((__gm__ float *)slots);
    to.SetGlobalBuffer((__gm__ float *)y);
    TPipe pipe;
    if ASCEND_IS_AIC {
        LocalTensor<half> left(TPosition::A2, 0, TILE), right(TPosition::B2, 0, TILE);
        TQue<TPosition::CO1, 1> products;
        pipe.InitBuffer(products, 2, TILE * sizeof(float));
        for (uint32_t i = 0; i < TILES; ++i) {
            auto product = products.AllocTensor<float>();
            Mmad(product, left, right, MmadParams(SIDE, SIDE, SIDE, 0, false, true));
            products.EnQue(product);
            product = products.DeQue<float>();
            if (i >= SLOTS)
                CrossCoreWaitFlag(EMPTY);
            Fixpipe(between[i % SLOTS * TILE], product, FixpipeParamsV220(SIDE, SIDE, SIDE, SIDE, false));
            CrossCoreSetFlag<2, PIPE_FIX>(FULL);
            products.FreeTensor(product);
        }
        for (uint32_t i = 0; i < SLOTS; ++i)
            CrossCoreWaitFlag(EMPTY);
    }
    if ASCEND_IS_AIV {
        TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> tiles;
        pipe.InitBuffer(tiles, 4, TILE * sizeof(float));
        for (uint32_t i = 0; i < TILES; ++i) {
            CrossCoreWaitFlag(FULL);
            auto tile = tiles.AllocTensor<float>();
            DataCopy(tile, between[i % SLOTS * TILE], TILE);
            tiles.EnQue(tile);
            tile = tiles.DeQue<float>();
            DataCopy(to[i * TILE], tile, TILE);
            CrossCoreSetFlag<2, PIPE_MTE3>(EMPTY);
            tiles.FreeTensor(tile);
        }
    }
}
