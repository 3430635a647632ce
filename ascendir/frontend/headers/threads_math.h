// A thread's mathematics, and its short vectors. A function ends in an empty pack, so that an author's namesake wins.
// Only for a source that names threadIdx|Simt|__simt_\w+|asc_simt

#ifdef __FIRST_READING
#define __ONE(name, Name, operation) \
    template <typename... None> inline float name##f(float x, None...) { return __in_thread<float>(operation, x); } \
    namespace AscendC::Simt { template <typename T> inline T Name(T x) { return __in_thread<T>(operation, x); } }
#define __HALF_TOO(name, Name, operation) __ONE(name, Name, operation) \
    template <typename T, typename... None> inline T h##name(T x, None...) { return __in_thread<T>(operation, x); }
__HALF_TOO(exp, Exp, "exp") __HALF_TOO(exp2, Exp2, "exp2") __HALF_TOO(exp10, Exp10, "exp10") __HALF_TOO(log, Log, "log")
__HALF_TOO(log2, Log2, "log2") __HALF_TOO(log10, Log10, "log10") __HALF_TOO(rsqrt, Rsqrt, "rsqrt") __HALF_TOO(sin, Sin, "sin")
__HALF_TOO(cos, Cos, "cos") __HALF_TOO(tanh, Tanh, "tanh") __HALF_TOO(floor, Floor, "floor") __HALF_TOO(ceil, Ceil, "ceil")
__HALF_TOO(trunc, Trunc, "trunc") __HALF_TOO(rint, Rint, "round")
__ONE(round, Round, "round_away") __ONE(nearbyint, NearbyInt, "round") __ONE(expm1, Expm1, "expm1") __ONE(log1p, Log1p, "log1p")
__ONE(tan, Tan, "tan") __ONE(asin, Asin, "asin") __ONE(acos, Acos, "acos") __ONE(atan, Atan, "atan") __ONE(sinh, Sinh, "sinh")
__ONE(cosh, Cosh, "cosh") __ONE(asinh, Asinh, "asinh") __ONE(acosh, Acosh, "acosh") __ONE(atanh, Atanh, "atanh")
__ONE(erf, Erf, "erf") __ONE(erfc, Erfc, "erfc") __ONE(lgamma, Lgamma, "lgamma") __ONE(cbrt, Cbrt, "cbrt")
__ONE(cyl_bessel_i0, CylBesselI0, "bessel_i0")
#undef __HALF_TOO
#undef __ONE
#define __TWO(name, Name, operation) \
    template <typename... None> inline float name(float x, float y, None...) { return __in_thread<float>(operation, x, y); } \
    namespace AscendC::Simt { template <typename T> inline T Name(T x, T y) { return __in_thread<T>(operation, x, y); } }
__TWO(powf, Pow, "power") __TWO(fmodf, Mod, "fmod") __TWO(atan2f, Atan2, "atan2") __TWO(hypotf, Hypot, "hypot")
__TWO(copysignf, CopySign, "copysign") __TWO(nextafterf, NextAfter, "nextafter") __TWO(fmaxf, Max, "fmax") __TWO(fminf, Min, "fmin")
#undef __TWO

#define __FUNCTION(...) template <typename... None> inline __VA_ARGS__
#define __GENERIC(...) template <typename T, typename... None> inline __VA_ARGS__
__FUNCTION(float fmaf)(float x, float y, float z, None...) { return __in_thread<float>("fma", x, y, z); }
__FUNCTION(float fdividef)(float x, float y, None...) { return x / y; }
__FUNCTION(float fdimf)(float x, float y, None...) { return x > y ? x - y : 0.0f; }
__FUNCTION(float ldexpf)(float x, int n, None...) { return __in_thread<float>("ldexp", x, float(n)); }
__FUNCTION(long lroundf)(float x, None...) { return roundf(x); }
__FUNCTION(long lrintf)(float x, None...) { return rintf(x); }
__FUNCTION(long long llroundf)(float x, None...) { return roundf(x); }
__FUNCTION(long long llrintf)(float x, None...) { return rintf(x); }
template <typename S, typename C> inline void sincosf(float x, S* sine, C* cosine) { *sine = sinf(x), *cosine = cosf(x); }
__GENERIC(bool isnan)(T x, None...) { return x != x; }
__GENERIC(bool isinf)(T x, None...) { return abs(float(x)) == INFINITY; }
__GENERIC(bool isfinite)(T x, None...) { return abs(float(x)) < INFINITY; }
__GENERIC(int signbit)(T x, None...) { return AscendC::__bits<AscendC::__Word<T>>(x) >> (8 * sizeof(T) - 1); }
__GENERIC(T labs)(T x, None...) { return abs(x); }
__GENERIC(T llabs)(T x, None...) { return abs(x); }
__GENERIC(T hsqrt)(T x, None...) { return T(sqrtf(float(x))); }
__GENERIC(T __habs)(T x, None...) { return abs(x); }
__GENERIC(T __hmax)(T x, T y, None...) { return __in_thread<T>("fmax", x, y); }
__GENERIC(T __hmin)(T x, T y, None...) { return __in_thread<T>("fmin", x, y); }
__GENERIC(T __hfma)(T x, T y, T z, None...) { return __in_thread<T>("fma", x, y, z); }
__GENERIC(bool __hisnan)(T x, None...) { return isnan(x); }
__GENERIC(bool __hisinf)(T x, None...) { return isinf(x); }
__GENERIC(int __popc)(T x, None...) { return AscendC::__ones(AscendC::__Word<T>(x)); }
__GENERIC(int __clz)(T x, None...) { return AscendC::CountLeadingZero(AscendC::__Word<T>(x)) - (64 - 8 * sizeof(T)); }
__GENERIC(int __ffs)(T x, None...) { return AscendC::GetSFFValue<1>(AscendC::__Word<T>(x)) + 1; }
__GENERIC(T __brev)(T x, None...) { return __in_thread<T>("reverse_bits", x); }
inline uint32_t __umulhi(uint32_t x, uint32_t y) { return uint64_t(x) * y >> 32; }
inline int32_t __mulhi(int32_t x, int32_t y) { return int64_t(x) * y >> 32; }
inline uint64_t __umul64hi(uint64_t x, uint64_t y) { return __in_thread<uint64_t>("mul_high", x, y); }
#undef __FUNCTION
#undef __GENERIC

inline uint64_t __mul_i32toi64(uint32_t x, uint32_t y) { return uint64_t(x) * y; }
inline int64_t __mul_i32toi64(int32_t x, int32_t y) { return int64_t(x) * y; }
#define __AS(from, From, to, To) inline To __##from##_as_##to(From x) { return AscendC::__bits<To>(x); }
#define __AS_SHORTS(name, T) __AS(short, int16_t, name, T) __AS(ushort, uint16_t, name, T) __AS(name, T, short, int16_t) __AS(name, T, ushort, uint16_t)
__AS_SHORTS(half, half) __AS_SHORTS(bfloat16, bfloat16_t)
#undef __AS_SHORTS
#undef __AS
inline float __int_as_float(int32_t x) { return AscendC::__bits<float>(x); }
inline float __uint_as_float(uint32_t x) { return AscendC::__bits<float>(x); }
inline int32_t __float_as_int(float x) { return AscendC::__bits<int32_t>(x); }
inline uint32_t __float_as_uint(float x) { return AscendC::__bits<uint32_t>(x); }
template <typename To, AscendC::RoundMode Mode, bool Saturates = true, typename From> inline To __converted(From x) {
    return __in_thread<To, From>("convert", x, int(Saturates), int(Mode));
}
#define __ROUNDED(name, To, From, suffix, Mode) inline To name##suffix(From x) { return __converted<To, AscendC::RoundMode::Mode, __is_integral(To)>(x); }
#define __CONVERSION(name, To, From) __ROUNDED(name, To, From, , CAST_RINT) __ROUNDED(name, To, From, _rn, CAST_RINT) \
    __ROUNDED(name, To, From, _rz, CAST_TRUNC) __ROUNDED(name, To, From, _rd, CAST_FLOOR) \
    __ROUNDED(name, To, From, _ru, CAST_CEIL) __ROUNDED(name, To, From, _rna, CAST_ROUND)
__CONVERSION(__float2int, int32_t, float) __CONVERSION(__float2uint, uint32_t, float) __CONVERSION(__float2ll, int64_t, float)
__CONVERSION(__int2float, float, int32_t) __CONVERSION(__uint2float, float, uint32_t) __CONVERSION(__ll2float, float, int64_t)
__CONVERSION(__float2half, half, float) __CONVERSION(__float2bfloat16, bfloat16_t, float)
#undef __CONVERSION
#undef __ROUNDED
inline float __half2float(half x) { return x; }
inline float __bfloat162float(bfloat16_t x) { return float(x); }

#define ASCRT_INF_F INFINITY
#define ASCRT_NAN_F NAN
#define ASCRT_PI_F 3.141592654f

#define __VECTORS(name, T) \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; }; \
    struct name##3 { T x, y, z; }; \
    struct alignas(4 * sizeof(T)) name##4 { T x, y, z, w; }; \
    inline name##2 make_##name##2(T x, T y) { return {x, y}; } \
    inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
    inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
__VECTORS(char, int8_t) __VECTORS(uchar, uint8_t) __VECTORS(short, int16_t) __VECTORS(ushort, uint16_t) __VECTORS(int, int32_t)
__VECTORS(uint, uint32_t) __VECTORS(long, int64_t) __VECTORS(ulong, uint64_t) __VECTORS(float, float)
#undef __VECTORS
#define __PAIR(Name, T) \
    struct alignas(4) Name { T x, y; }; \
    inline Name operator+(Name a, Name b) { return {T(a.x + b.x), T(a.y + b.y)}; } \
    inline Name operator-(Name a, Name b) { return {T(a.x - b.x), T(a.y - b.y)}; } \
    inline Name operator*(Name a, Name b) { return {T(a.x * b.x), T(a.y * b.y)}; } \
    inline Name operator/(Name a, Name b) { return {T(a.x / b.x), T(a.y / b.y)}; }
__PAIR(half2, half) __PAIR(bfloat16x2_t, bfloat16_t)
#undef __PAIR

namespace AscendC::Simt {
enum class SatMode { NO_SAT, SAT };
template <typename To, typename From, RoundMode Mode, SatMode Sat = SatMode::NO_SAT> inline To Cast(From x) {
    return __converted<To, Mode, Sat == SatMode::SAT>(x);
}
template <typename T> inline T Abs(T x) { return abs(x); }
template <typename T> inline T Sqrt(T x) { return T(sqrtf(float(x))); }
template <typename T> inline T Fma(T x, T y, T z) { return __in_thread<T>("fma", x, y, z); }
template <typename T> inline T MulHi(T x, T y) { return __in_thread<T>("mul_high", x, y); }
template <typename T> inline T UintDiv(T x, T magic, T shift) { return (x + MulHi(x, magic)) >> shift; }
template <typename T> inline void Sincos(T x, T& sine, T& cosine) { sine = Sin(x), cosine = Cos(x); }
template <typename T> inline bool IsNan(T x) { return isnan(x); }
template <typename T> inline bool IsInf(T x) { return isinf(x); }
template <typename T> inline bool IsFinite(T x) { return isfinite(x); }
template <typename T> inline int32_t Popc(T x) { return __popc(x); }
template <typename T> inline int32_t Clz(T x) { return __clz(x); }
template <typename T> inline int32_t Ffs(T x) { return __ffs(x); }
template <typename T> inline T Brev(T x) { return __brev(x); }
using ::printf, AscendC::PRINTF;
}
#endif
