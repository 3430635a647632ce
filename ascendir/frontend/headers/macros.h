// BiSheng's keywords, and the macros of the vendor's headers and build.

#define __CCE_IS_AICORE__ 1
#define __QUOTE(...) #__VA_ARGS__
// A message is how the translator learns what a macro was given, wherever that stands.
#define __PRAGMA(...) _Pragma(#__VA_ARGS__)
#define __SAY(topic, ...) __PRAGMA(message(topic __QUOTE(__VA_ARGS__)))
#define __MARK(text) __attribute__((annotate(text)))

// The translator evaluates such a constant at each use.
#define __ANEW __MARK("anew")

#define __global__ __MARK("global")
#define __vector__ __MARK("vector")
#define __cube__ __MARK("cube")
#define __mix__(...) __MARK("__mix__(" __QUOTE(__VA_ARGS__) ")")
#define __aicore__
#define __host_aicore__
#define __host__
#define __device__
#define __forceinline__ inline
#define __noinline__
#define __simd_vf__ __MARK("simd_vf")
#define __simd_callee__
#define __simt_vf__
#define __simt_callee__
#define __launch_bounds__(...)
#define LAUNCH_BOUND(...)
#define __schedmode__(...)
#define __inout_pipe__(...)
#define __in_pipe__(...)
#define __out_pipe__(...)
#define __sync_alias__
#define __sync_noalias__
#define __BLOCK_LOCAL__
#define __block_local__

// Stock clang cannot copy a struct in another address space, so GM stays the plain one.
#define __gm__
#define __tiling_data_ptr__
#define __kfc_workspace__
#define __ubuf__ __attribute__((address_space(1)))
// What `invocation.py` makes of `__ubuf__` on a variable, which stock clang wants to be static.
#define __static static __ubuf__
#define __local_mem__ __ubuf__
#define __cbuf__ __attribute__((address_space(2)))
#define __ca__ __attribute__((address_space(3)))
#define __cb__ __attribute__((address_space(4)))
#define __cc__ __attribute__((address_space(5)))
#define __fbuf__ __attribute__((address_space(6)))
#define GM_ADDR uint8_t*

template <typename T> const T& __tiling(const void*);
#define GET_TILING_DATA(v, p) __DefaultTiling v = __tiling<__DefaultTiling>(p);
#define GET_TILING_DATA_WITH_STRUCT(T, v, p) T v = __tiling<T>(p);
#define GET_TILING_DATA_MEMBER(T, m, v, p) auto v = __tiling<T>(p).m;
#define GET_TILING_DATA_PTR_WITH_STRUCT(T, v, p) T v##__data = __tiling<T>(p); T* v = &v##__data;
#define COPY_TILING_WITH_STRUCT(T, from, v) T v##__data = *(const T*)(from); T* v = &v##__data;
// The build writes it into each tiling header.
template <typename From> inline void copy_data_align64(unsigned char* to, const From* from, long bytes) {
    for (long n = 0; n < bytes; n++) to[n] = from[n];
}
#define COPY_TILING_WITH_ARRAY(T, count, from, v) \
    T v##__data[count]; \
    for (int __n = 0; __n < (count); __n++) v##__data[__n] = ((const T*)(from))[__n]; \
    T (*v)[count] = &v##__data;
#define __DECLARE_DEFAULT_TILING(...)
#define REGISTER_TILING_DEFAULT(...) \
    __SAY("registers the tiling ", __VA_ARGS__) __DECLARE_DEFAULT_TILING(__VA_ARGS__)
#define REGISTER_TILING_FOR_TILINGKEY(...)
#define REGISTER_NONE_TILING
#define REGISTER_TILING_DATA_CLASS(...)
#define BEGIN_TILING_DATA_DEF(N) struct __MARK("host tiling") alignas(8) N {
#define TILING_DATA_FIELD_DEF(T, name) T name;
#define TILING_DATA_FIELD_DEF_ARR(T, size, name) T name[size];
#define TILING_DATA_FIELD_DEF_STRUCT(T, name) alignas(8) T name;
#define END_TILING_DATA_DEF };

#ifndef __tiling_key
extern const uint64_t __tiling_key;
#endif
#define TILING_KEY_VAR __tiling_key
#define TILING_KEY_IS(k) (__tiling_key == (k))
#define __KEY_LIST(a, b, c, d, e, f, g, h, ...) \
    (TILING_KEY_IS(a) || TILING_KEY_IS(b) || TILING_KEY_IS(c) || TILING_KEY_IS(d) || \
     TILING_KEY_IS(e) || TILING_KEY_IS(f) || TILING_KEY_IS(g) || TILING_KEY_IS(h))
#define TILING_KEY_LIST(...) __KEY_LIST(__VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, \
                                        __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__)

void __kernel_type_of_key(const char*);
#define KERNEL_TASK_TYPE_DEFAULT(X) __SAY("has the kernel type ", X)
#define KERNEL_TASK_TYPE(k, X) if (TILING_KEY_IS(k)) { __kernel_type_of_key(__QUOTE(X)); }

#define ASCENDC_TPL_ARGS_DECL(...) __SAY("declares the template arguments ", __VA_ARGS__)
#define ASCENDC_TPL_SEL(...) __SAY("selects the template arguments ", __VA_ARGS__)
#define ASCENDC_TPL_UI_RANGE 0
#define ASCENDC_TPL_UI_LIST 1
#define ASCENDC_TPL_UI_MIX 2

// They are constants only where each kind of core has a compilation of its own.
#ifdef __CORE_TYPE
constexpr int32_t g_coreType = __CORE_TYPE;
constexpr bool __is_aic() { return g_coreType == 1; }
constexpr bool __is_aiv() { return g_coreType == 2; }
#else
bool __is_aic();
bool __is_aiv();
#endif
#define ASCEND_IS_AIV (__is_aiv())
#define ASCEND_IS_AIC (__is_aic())
#define ASC_IS_AIV ASCEND_IS_AIV
#define ASC_IS_AIC ASCEND_IS_AIC
#define ASCEND_IS_NOT_AIV (!__is_aiv())
#define ASCEND_IS_NOT_AIC (!__is_aic())

#define ASSERT(...)
#define ASCENDC_ASSERT(...)
#define ASCENDC_DEBUG_ASSERT(...)
#define ASCENDC_REPORT_NOT_SUPPORT(...)
#define DEBUG_CODE(...)
#define TRACE_START(...)
#define TRACE_STOP(...)
#define KERNEL_LOG(...)
#define assert(...)
#define ascendc_assert(...)
#define likely(x) (x)
#define unlikely(x) (x)
#define __builtin_expect(x, expected) (x)
