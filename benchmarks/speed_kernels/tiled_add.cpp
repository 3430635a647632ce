#include "kernel_operator.h"
using namespace AscendC;

constexpr uint32_t TILE = 256;  // 1 KB

extern "C" __global__ __aicore__ void add(GM_ADDR x, GM_ADDR y, GM_ADDR z, uint32_t total)
{
    GlobalTensor<float> xGm, yGm, zGm;
    xGm.SetGlobalBuffer((__gm__ float *)x, total);
    yGm.SetGlobalBuffer((__gm__ float *)y, total);
    zGm.SetGlobalBuffer((__gm__ float *)z, total);
    TPipe pipe;
    TQue<TPosition::VECIN, 2> xs, ys;
    TQue<TPosition::VECOUT, 2> zs;
    pipe.InitBuffer(xs, 2, TILE * sizeof(float));
    pipe.InitBuffer(ys, 2, TILE * sizeof(float));
    pipe.InitBuffer(zs, 2, TILE * sizeof(float));
    for (uint32_t i = GetBlockIdx(); i < total / TILE; i += GetBlockNum()) {
        auto a = xs.AllocTensor<float>();
        auto b = ys.AllocTensor<float>();
        DataCopy(a, xGm[i * TILE], TILE);
        DataCopy(b, yGm[i * TILE], TILE);
        xs.EnQue(a);
        ys.EnQue(b);
        a = xs.DeQue<float>();
        b = ys.DeQue<float>();
        auto c = zs.AllocTensor<float>();
        Add(c, a, b, TILE);
        zs.EnQue(c);
        xs.FreeTensor(a);
        ys.FreeTensor(b);
        c = zs.DeQue<float>();
        DataCopy(zGm[i * TILE], c, TILE);
        zs.FreeTensor(c);
    }
}
