// Counts the values modulo 16, with 128 threads on a5. Two threads may add to one bin at once,
// which a run finds. -DATOMIC fixes it.
#include "kernel_operator.h"
#include "simt_api/asc_simt.h"

__simt_vf__ inline void Count(__gm__ int32_t *values, __gm__ int32_t *bins, uint32_t count)
{
    for (uint32_t i = threadIdx.x; i < count; i += blockDim.x) {
        __gm__ int32_t *bin = bins + (values[i] & 15);
#ifdef ATOMIC
        asc_atomic_add(bin, 1);
#else
        *bin += 1;
#endif
    }
}

extern "C" __global__ __aicore__ void histogram(__gm__ int32_t *values, __gm__ int32_t *bins, uint32_t count)
{
    asc_vf_call<Count>(dim3(128), values, bins, count);
}
