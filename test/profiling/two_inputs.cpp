// z = x + y through queues. Both input buffers are taken before either load, and freed together.
#include "kernel_operator.h"
using namespace AscendC;

extern "C" __global__ __vector__ void two_inputs(GM_ADDR x, GM_ADDR y, GM_ADDR z)
{
    constexpr uint32_t TILE = 128;
    GlobalTensor<float> xs, ys, zs;
    xs.SetGlobalBuffer((__gm__ float *)x);
    ys.SetGlobalBuffer((__gm__ float *)y);
    zs.SetGlobalBuffer((__gm__ float *)z);
    TPipe pipe;
    TQue<TPosition::VECIN, 1> ofX, ofY;
    TQue<TPosition::VECOUT, 1> ofZ;
    pipe.InitBuffer(ofX, X, TILE * sizeof(float));
    pipe.InitBuffer(ofY, Y, TILE * sizeof(float));
    pipe.InitBuffer(ofZ, Z, TILE * sizeof(float));
    for (uint32_t at = 0; at < 96 * TILE; at += TILE) {
        auto a = ofX.AllocTensor<float>(), b = ofY.AllocTensor<float>();
        DataCopy(a, xs[at], TILE); // X
        DataCopy(b, ys[at], TILE); // Y
        ofX.EnQue(a);
        ofY.EnQue(b);
        a = ofX.DeQue<float>();
        b = ofY.DeQue<float>();
        auto sum = ofZ.AllocTensor<float>();
        Muls(sum, a, 1.0f, TILE); // Z
        PipeBarrier<PIPE_V>();
        Add(sum, sum, b, TILE); // Z
        ofZ.EnQue(sum);
        ofX.FreeTensor(a);
        ofY.FreeTensor(b);
        sum = ofZ.DeQue<float>();
        DataCopy(zs[at], sum, TILE);
        ofZ.FreeTensor(sum);
    }
}
