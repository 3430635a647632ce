// y = exp(x) in tiles. Each macro is one thing that a profile may advise to change.
#include "kernel_operator.h"
using namespace AscendC;

#ifndef TILE
#define TILE 2048
#endif
#ifndef BUFFERS
#define BUFFERS 1
#endif
#ifndef ROW // The elements that lie together in x.
#define ROW TILE
#endif
#ifndef SHIFT // Of x against the lines of GM.
#define SHIFT 0
#endif

extern "C" __global__ __vector__ void stream(GM_ADDR x, GM_ADDR y, uint32_t total)
{
    GlobalTensor<float> from, to;
    from.SetGlobalBuffer((__gm__ float *)x + 2 * GetBlockIdx() * total + SHIFT, 2 * total);
    to.SetGlobalBuffer((__gm__ float *)y + GetBlockIdx() * total, total);
    TPipe pipe;
    TQue<TPosition::VECIN, 2> in;
    TQue<TPosition::VECOUT, 2> out;
    pipe.InitBuffer(in, BUFFERS, TILE * sizeof(float));
    pipe.InitBuffer(out, BUFFERS, TILE * sizeof(float));
    auto load = [&](uint32_t at) {
        auto tile = in.AllocTensor<float>();
        DataCopy(tile, from[2 * at], DataCopyParams{TILE / ROW, ROW / 8, ROW / 8, 0});
        in.EnQue(tile);
    };
#ifdef PREFETCH
    load(0);
#endif
    for (uint32_t at = 0; at < total; at += TILE) {
#ifdef PREFETCH
        if (at + TILE < total)
            load(at + TILE);
#else
        load(at);
#endif
        auto source = in.DeQue<float>();
        auto result = out.AllocTensor<float>();
        Exp(result, source, TILE);
#ifdef NORMALIZE // The scalar unit waits here, and so issues the next load late.
        SetFlag<HardEvent::V_S>(EVENT_ID0);
        WaitFlag<HardEvent::V_S>(EVENT_ID0);
        Muls(result, result, result.GetValue(0), TILE);
#endif
        out.EnQue(result);
        in.FreeTensor(source);
        result = out.DeQue<float>();
        DataCopy(to[at], result, TILE);
        out.FreeTensor(result);
#ifdef BARRIER
        PipeBarrier<PIPE_ALL>();
#endif
    }
}
