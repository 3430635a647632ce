// y = x + 0.5 * bias for each row of x. The queues order the rows, but the bias is in no queue,
// and nothing makes Muls wait for its load: --verify-sync finds that, and --auto-sync fixes it.
#include "kernel_operator.h"

using namespace AscendC;

constexpr uint32_t COLUMNS = 256;

extern "C" __global__ __aicore__ void add_bias(GM_ADDR x, GM_ADDR bias, GM_ADDR y, uint32_t rows)
{
    GlobalTensor<float> xGm, biasGm, yGm;
    xGm.SetGlobalBuffer((__gm__ float *)x, rows * COLUMNS);
    biasGm.SetGlobalBuffer((__gm__ float *)bias, COLUMNS);
    yGm.SetGlobalBuffer((__gm__ float *)y, rows * COLUMNS);

    TPipe pipe;
    TQue<TPosition::VECIN, 1> loaded;
    TQue<TPosition::VECOUT, 1> computed;
    TBuf<TPosition::VECCALC> biasBuffer;
    pipe.InitBuffer(loaded, 2, COLUMNS * sizeof(float));
    pipe.InitBuffer(computed, 2, COLUMNS * sizeof(float));
    pipe.InitBuffer(biasBuffer, COLUMNS * sizeof(float));

    LocalTensor<float> halfBias = biasBuffer.Get<float>();
    DataCopy(halfBias, biasGm, COLUMNS);
    Muls(halfBias, halfBias, 0.5f, COLUMNS);

    for (uint32_t row = 0; row < rows; ++row) {
        LocalTensor<float> in = loaded.AllocTensor<float>();
        DataCopy(in, xGm[row * COLUMNS], COLUMNS);
        loaded.EnQue(in);

        in = loaded.DeQue<float>();
        LocalTensor<float> out = computed.AllocTensor<float>();
        Add(out, in, halfBias, COLUMNS);
        computed.EnQue(out);
        loaded.FreeTensor(in);

        out = computed.DeQue<float>();
        DataCopy(yGm[row * COLUMNS], out, COLUMNS);
        computed.FreeTensor(out);
    }
}
