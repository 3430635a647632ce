// y = x / sum(x) for at most 64 numbers, in registers on a5. The sum passes through UB, and no
// LocalMemBar makes its load wait for its store. -DWITH_BARRIER adds that.
#include "kernel_operator.h"

using namespace AscendC;
using namespace AscendC::Reg;

__simd_vf__ inline void DivideBySum(__ubuf__ float *row, __ubuf__ float *total, uint32_t count)
{
    RegTensor<float> values, sum, divisor;
    MaskReg lanes = UpdateMask<float>(count);
    LoadAlign(values, row);
    ReduceSum(sum, values, lanes);
    StoreAlign<float, StoreDist::DIST_FIRST_ELEMENT_B32>(total, sum, lanes);
#ifdef WITH_BARRIER
    LocalMemBar<MemType::VEC_STORE, MemType::VEC_LOAD>();
#endif
    LoadAlign<float, LoadDist::DIST_BRC_B32>(divisor, total);
    Div(values, values, divisor, lanes);
    StoreAlign(row, values, lanes);
}

extern "C" __global__ __aicore__ void normalize(GM_ADDR x, GM_ADDR y, uint32_t count)
{
    GlobalTensor<float> xGm, yGm;
    xGm.SetGlobalBuffer((__gm__ float *)x);
    yGm.SetGlobalBuffer((__gm__ float *)y);
    LocalTensor<float> row(TPosition::VECCALC, 0, 64), total(TPosition::VECCALC, 256, 8);
    DataCopyExtParams copy(1, count * sizeof(float), 0, 0, 0);

    DataCopyPad(row, xGm, copy, {});
    SetFlag<HardEvent::MTE2_V>(EVENT_ID0);
    WaitFlag<HardEvent::MTE2_V>(EVENT_ID0);
    asc_vf_call<DivideBySum>((__ubuf__ float *)row.GetPhyAddr(),
                             (__ubuf__ float *)total.GetPhyAddr(), count);
    SetFlag<HardEvent::V_MTE3>(EVENT_ID0);
    WaitFlag<HardEvent::V_MTE3>(EVENT_ID0);
    DataCopyPad(yGm, row, copy);
}
