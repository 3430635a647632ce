// z = x + scale * y
#include "kernel_operator.h"
#include "scaled_add_tiling.h"

using namespace AscendC;
using T = DTYPE_X;

extern "C" __global__ __aicore__ void scaled_add(GM_ADDR x, GM_ADDR y, GM_ADDR z, GM_ADDR workspace, GM_ADDR tiling)
{
    REGISTER_TILING_DEFAULT(ScaledAddTiling);
    GET_TILING_DATA(t, tiling);
    GlobalTensor<T> xGm, yGm, zGm;
    xGm.SetGlobalBuffer((__gm__ T*)x);
    yGm.SetGlobalBuffer((__gm__ T*)y);
    zGm.SetGlobalBuffer((__gm__ T*)z);

    TPipe pipe;
    TQue<TPosition::VECIN, 2> xQueue, yQueue;
    TQue<TPosition::VECOUT, 2> zQueue;
    pipe.InitBuffer(xQueue, 2, t.tile * sizeof(T));
    pipe.InitBuffer(yQueue, 2, t.tile * sizeof(T));
    pipe.InitBuffer(zQueue, 2, t.tile * sizeof(T));

    uint32_t first = GetBlockIdx() * t.perBlock;
    uint32_t end = first + t.perBlock < t.length ? first + t.perBlock : t.length;
    for (uint32_t start = first; start < end; start += t.tile) {
        uint32_t count = end - start < t.tile ? end - start : t.tile;
        DataCopyExtParams bytes{1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0};

        LocalTensor<T> xTile = xQueue.AllocTensor<T>(), yTile = yQueue.AllocTensor<T>();
        DataCopyPad(xTile, xGm[start], bytes, DataCopyPadExtParams<T>{});
        DataCopyPad(yTile, yGm[start], bytes, DataCopyPadExtParams<T>{});
        xQueue.EnQue(xTile);
        yQueue.EnQue(yTile);

        xTile = xQueue.DeQue<T>();
        yTile = yQueue.DeQue<T>();
        LocalTensor<T> zTile = zQueue.AllocTensor<T>();
        Muls(zTile, yTile, static_cast<T>(t.scale), count);
        Add(zTile, zTile, xTile, count);
        zQueue.EnQue(zTile);
        xQueue.FreeTensor(xTile);
        yQueue.FreeTensor(yTile);

        zTile = zQueue.DeQue<T>();
        DataCopyPad(zGm[start], zTile, bytes);
        zQueue.FreeTensor(zTile);
    }
}
