// <cmath>, and the compiler's functions on bits.

#define M_SQRT2 1.41421356237309504880
#define M_LN2 0.69314718055994530942
template <typename... T> using __Real = std::conditional_t<(std::is_same_v<T, float> && ...), float, double>;
#define __UNARY(name) \
    template <typename T> __Real<T> name(T x) { return __host::mathematics(#name, x, 0); } \
    inline float name##f(float x) { return name(x); } \
    namespace std { using ::name, ::name##f; }
#define __BINARY(name, value) \
    template <typename A, typename B> __Real<A, B> name(A x, B y) { return value; } \
    inline float name##f(float x, float y) { return name(x, y); } \
    namespace std { using ::name, ::name##f; }
__UNARY(ceil) __UNARY(floor) __UNARY(trunc) __UNARY(round) __UNARY(rint) __UNARY(fabs) __UNARY(sqrt) __UNARY(cbrt)
__UNARY(exp) __UNARY(log) __UNARY(log2) __UNARY(log10) __UNARY(sin) __UNARY(cos) __UNARY(tan) __UNARY(tanh)
__BINARY(pow, __host::mathematics("pow", x, y)) __BINARY(fmod, __host::mathematics("fmod", x, y))
__BINARY(fmin, x < y || y != y ? x : y) __BINARY(fmax, x > y || y != y ? x : y)
#undef __UNARY
#undef __BINARY
inline bool isnan(double x) { return x != x; }
inline bool isinf(double x) { return x == INFINITY || x == -INFINITY; }
inline bool isfinite(double x) { return !isnan(x) && !isinf(x); }
inline bool signbit(double x) { return x < 0 || 1 / x < 0; }
inline long lround(double x) { return round(x); }
inline long llround(double x) { return round(x); }
inline long labs(long x) { return abs(x); }
inline long llabs(long x) { return abs(x); }
namespace std { using ::isnan, ::isinf, ::isfinite, ::signbit, ::lround, ::llround, ::labs, ::llabs; }

constexpr int __bit_length(uint64_t x) { return x ? 1 + __bit_length(x >> 1) : 0; }
constexpr int __ones(uint64_t x) { return x ? 1 + __ones(x & (x - 1)) : 0; }
#define __builtin_clz(x) (32 - __bit_length(uint32_t(x)))
#define __builtin_clzl(x) (64 - __bit_length(x))
#define __builtin_clzll(x) (64 - __bit_length(x))
#define __builtin_ctzll(x) (__bit_length(uint64_t(x) & -uint64_t(x)) - 1)
#define __builtin_ctz(x) __builtin_ctzll(x)
#define __builtin_popcount(x) __ones(uint32_t(x))
#define __builtin_popcountll(x) __ones(x)
