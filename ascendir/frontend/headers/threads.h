// SIMT Ascend C: starting threads, their numbers, barriers, atomics and warps.
// Only for a source that names threadIdx|Simt|__simt_\w+|asc_simt

#ifdef __FIRST_READING
struct dim3 {
    uint32_t x, y, z;
    constexpr dim3(uint32_t x = 1, uint32_t y = 1, uint32_t z = 1) : x(x), y(y), z(z) {}
};
namespace cce { using ::dim3; }
bool __thread_scope(uint32_t x, uint32_t y, uint32_t z);
template <auto Function, typename... A> inline void asc_vf_call(dim3 threads, A&&... arguments) {
    if (__thread_scope(threads.x, threads.y, threads.z)) Function(arguments...);
}

uint32_t __thread_index(int axis);
uint32_t __thread_count(int axis);
uint32_t __block_count(int axis, bool is_named);
inline uint32_t __blocks_along_x() { return AscendC::GetBlockNum() / (__block_count(1, false) * __block_count(2, false)); }
#define __AXES(name, first, second, third) \
    constexpr struct __##name { __ANEW static inline const uint32_t x = first, y = second, z = third; } name = {};
__AXES(threadIdx, __thread_index(0), __thread_index(1), __thread_index(2))
__AXES(blockDim, __thread_count(0), __thread_count(1), __thread_count(2))
__AXES(gridDim, __blocks_along_x(), __block_count(1, true), __block_count(2, true))
__AXES(blockIdx, AscendC::GetBlockIdx() % __blocks_along_x(),
       AscendC::GetBlockIdx() / __blocks_along_x() % __block_count(1, true),
       AscendC::GetBlockIdx() / __blocks_along_x() / __block_count(1, false) % __block_count(2, true))
#undef __AXES
constexpr int32_t warpSize = 32;

// An `aicore.intrinsic` on numbers of the type T.
template <typename R, typename T = R, typename... A> R __in_thread(const char*, const A&...);
template <typename T, typename... A> T __atomic(const char*, const AscendC::LocalTensor<T>&, const A&...);
template <typename T, typename... A> T __atomic(const char*, const AscendC::GlobalTensor<T>&, const A&...);

inline void asc_syncthreads() { __in_thread<void>("barrier"); }
inline void asc_threadfence() { __in_thread<void>("fence"); }
inline void asc_threadfence_block() { __in_thread<void>("fence"); }
inline int32_t laneid() { return __in_thread<int32_t>("lane"); }
inline uint32_t lanemask_eq() { return 1u << laneid(); }
inline uint32_t lanemask_lt() { return lanemask_eq() - 1; }
inline uint32_t lanemask_le() { return lanemask_lt() | lanemask_eq(); }
inline uint32_t lanemask_gt() { return ~lanemask_le(); }
inline uint32_t lanemask_ge() { return ~lanemask_lt(); }
// A function runs in no time, as far as its threads can tell.
template <typename... None> inline uint64_t clock(None...) { return __in_thread<uint64_t>("clock"); }
inline uint32_t asc_ballot(int32_t holds) { return __in_thread<uint32_t>("ballot", holds); }
inline uint32_t asc_activemask() { return asc_ballot(1); }
inline int32_t asc_any(int32_t holds) { return asc_ballot(holds) != 0; }
inline int32_t asc_all(int32_t holds) { return asc_ballot(!holds) == 0; }

// The hints to the cache change no value.
template <typename T> inline T asc_ldcg(const T* p) { return *p; }
template <typename T> inline T asc_ldca(const T* p) { return *p; }
template <typename T> inline void asc_stcg(T* p, std::type_identity_t<T> value) { *p = value; }
template <typename T> inline void asc_stwt(T* p, std::type_identity_t<T> value) { *p = value; }

#define __ATOMIC(name, Name) \
    template <typename P, typename V> inline auto asc_atomic_##name(P* p, V value) { \
        auto word = AscendC::__tensor_at(p); \
        return __atomic(#name, word, typename decltype(word)::PrimType(value)); \
    } \
    namespace AscendC::Simt { template <typename T = void, typename P, typename V> inline auto Atomic##Name(P* p, V value) { return asc_atomic_##name(p, value); } }
__ATOMIC(add, Add) __ATOMIC(sub, Sub) __ATOMIC(exch, Exch) __ATOMIC(max, Max) __ATOMIC(min, Min)
__ATOMIC(inc, Inc) __ATOMIC(dec, Dec) __ATOMIC(and, And) __ATOMIC(or, Or) __ATOMIC(xor, Xor)
#undef __ATOMIC
template <typename P, typename E, typename V> inline auto asc_atomic_cas(P* p, E expected, V value) {
    auto word = AscendC::__tensor_at(p);
    using T = typename decltype(word)::PrimType;
    return __atomic("cas", word, T(expected), T(value));
}

#define __SHUFFLE(name, Name) \
    template <typename T> inline T asc_##name(T value, int32_t lane, int32_t width = warpSize) { return __in_thread<T>(#name, value, lane, width); } \
    namespace AscendC::Simt { template <typename T> inline T Warp##Name##Sync(T value, int32_t lane, int32_t width = warpSize) { return asc_##name(value, lane, width); } }
__SHUFFLE(shfl, Shfl) __SHUFFLE(shfl_up, ShflUp) __SHUFFLE(shfl_down, ShflDown) __SHUFFLE(shfl_xor, ShflXor)
#undef __SHUFFLE
#define __REDUCE(name, Name) \
    template <typename T> inline T asc_##name(T value) { return __in_thread<T>(#name, value); } \
    namespace AscendC::Simt { template <typename T> inline T Warp##Name##Sync(T value) { return asc_##name(value); } }
__REDUCE(reduce_add, ReduceAdd) __REDUCE(reduce_max, ReduceMax) __REDUCE(reduce_min, ReduceMin)
#undef __REDUCE

// The compiler's own names, which PTO kernels use directly.
namespace cce {
template <auto Function, typename... A> inline void async_invoke(dim3 threads, A&&... arguments) { asc_vf_call<Function>(threads, arguments...); }
}
inline uint32_t __cce_simt_get_TID_X() { return __thread_index(0); }
inline uint32_t __cce_simt_get_TID_Y() { return __thread_index(1); }
inline uint32_t __cce_simt_get_TID_Z() { return __thread_index(2); }
inline void __sync_workitems() { asc_syncthreads(); }
#define __builtin_cce_redux_add_f32(value) asc_reduce_add(float(value))
#define __builtin_cce_expf(value) expf(value)

namespace AscendC {
using ::asc_vf_call;
namespace Simt {
using Dim3 = dim3;
template <auto Function, typename... A> inline void VF_CALL(Dim3 threads, A&&... arguments) {
    if (__thread_scope(threads.x, threads.y, threads.z)) Function(arguments...);
}
template <int32_t Axis = 0> inline uint32_t GetThreadIdx() { return __thread_index(Axis); }
template <int32_t Axis = 0> inline uint32_t GetThreadNum() { return __thread_count(Axis); }
inline uint32_t GetBlockIdx() { return AscendC::GetBlockIdx(); }
inline uint32_t GetBlockNum() { return AscendC::GetBlockNum(); }
constexpr int32_t GetWarpSize() { return warpSize; }
inline void ThreadBarrier() { asc_syncthreads(); }
inline void ThreadFence() { asc_threadfence(); }
inline int32_t WarpAllSync(int32_t holds) { return asc_all(holds); }
inline int32_t WarpAnySync(int32_t holds) { return asc_any(holds); }
inline uint32_t WarpBallotSync(int32_t holds) { return asc_ballot(holds); }
inline uint32_t WarpActiveMask() { return asc_activemask(); }
template <typename T = void, typename P, typename E, typename V> inline auto AtomicCas(P* p, E expected, V value) { return asc_atomic_cas(p, expected, value); }
}
}
#endif
