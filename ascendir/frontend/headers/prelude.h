// The part of the standard library and of Ascend C's headers that is plain C++.
// It is parsed without the preprocessor, ahead of every source.

struct __HostTiling {};
using event_t = int32_t;
constexpr event_t EVENT_ID0 = 0, EVENT_ID1 = 1, EVENT_ID2 = 2, EVENT_ID3 = 3;
constexpr event_t EVENT_ID4 = 4, EVENT_ID5 = 5, EVENT_ID6 = 6, EVENT_ID7 = 7;

template <typename A, typename B> inline auto min(A a, B b) { return b < a ? b : a; }
template <typename A, typename B> inline auto max(A a, B b) { return a < b ? b : a; }
template <typename T> inline T abs(T a) { return a < 0 ? -a : a; }

namespace std {
using ::abs;
using ::max;
using ::min;
template <typename T, T V> struct integral_constant { static constexpr T value = V; };
template <bool V> using bool_constant = integral_constant<bool, V>;
using true_type = integral_constant<bool, true>;
using false_type = integral_constant<bool, false>;
template <typename A, typename B> struct is_same : false_type {};
template <typename A> struct is_same<A, A> : true_type {};
template <typename A, typename B> constexpr bool is_same_v = is_same<A, B>::value;
template <bool C, typename A, typename B> struct conditional { using type = A; };
template <typename A, typename B> struct conditional<false, A, B> { using type = B; };
template <bool C, typename A, typename B> using conditional_t = typename conditional<C, A, B>::type;
template <bool C, typename T = void> struct enable_if {};
template <typename T> struct enable_if<true, T> { using type = T; };
template <bool C, typename T = void> using enable_if_t = typename enable_if<C, T>::type;
template <typename T> struct remove_reference { using type = T; };
template <typename T> struct remove_reference<T&> { using type = T; };
template <typename T> using remove_reference_t = typename remove_reference<T>::type;
template <typename T> using decay = remove_reference<T>;
template <typename T> using decay_t = remove_reference_t<T>;
template <typename T> struct remove_cv { using type = T; };
template <typename T> using remove_cv_t = T;
template <typename T> using remove_const_t = T;
template <typename T> constexpr bool is_integral_v = __is_integer<T>();
template <typename T> struct is_integral : bool_constant<is_integral_v<T>> {};
template <typename T> constexpr bool is_floating_point_v = is_same_v<T, float> || is_same_v<T, double>;
template <typename T> struct is_floating_point : bool_constant<is_floating_point_v<T>> {};
template <typename T> constexpr bool is_signed_v = T(-1) < T(0);
template <typename T> struct is_signed : bool_constant<is_signed_v<T>> {};
template <typename T> constexpr bool is_unsigned_v = !is_signed_v<T>;
template <typename T> struct is_unsigned : bool_constant<is_unsigned_v<T>> {};
template <typename T> inline remove_reference_t<T>&& move(T&& a) { return a; }
template <typename T> inline T&& forward(remove_reference_t<T>& a) { return a; }
template <typename T> inline void swap(T& a, T& b) { T kept = a; a = b; b = kept; }

template <typename T> struct numeric_limits {
    static inline T max() { return __largest<T>(); }
    static inline T lowest() { return is_integral_v<T> ? T(~int64_t(max())) : T(-max()); }
    static inline T min() { return is_integral_v<T> ? lowest() : __smallest<T>(); }
    static inline T infinity() { return T(__builtin_inff()); }
    static inline T quiet_NaN() { return T(__builtin_nanf("")); }
};
}

namespace AscendC {
namespace Std = std;
using TEventID = int32_t;
using QuePosition = TPosition;
template <typename A, typename B> using IsSameType = std::is_same<A, B>;
template <bool C, typename A, typename B> using Conditional = std::conditional<C, A, B>;
template <typename T> using PrimT = T;

constexpr int32_t ONE_BLK_SIZE = 32, ONE_REPEAT_BYTE_SIZE = 256, MAX_REPEAT_TIMES = 255;
constexpr int32_t DEFAULT_BLK_STRIDE = 1, DEFAULT_REPEAT_STRIDE = 8, DEFAULT_BLK_NUM = 8;
constexpr int32_t BLOCK_CUBE = 16, CUBE_MAX_SIZE = 256, DEFAULT_C0_SIZE = 32, ONE_BYTE_BIT_SIZE = 8;
constexpr int32_t ONE_BLK_FLOAT_NUM = 8, ONE_BLK_HALF_NUM = 16;
constexpr int32_t ONE_REPEAT_FLOAT_SIZE = 64, ONE_REPEAT_HALF_SIZE = 128;
constexpr uint64_t MASK_PLACEHOLDER = 0, FULL_MASK = 0xffffffffffffffff;
constexpr int32_t MIX = 0, AIC = 1, AIV = 2;

inline uint32_t GetDataBlockSizeInBytes() { return ONE_BLK_SIZE; }
inline int64_t GetTaskRation() { return GetTaskRatio(); }
inline uint32_t Ceil(uint32_t a, uint32_t b) { return b == 0 ? 0 : (a + b - 1) / b; }
inline uint32_t DivCeil(uint32_t a, uint32_t b) { return (a + b - 1) / b; }
inline int32_t CeilDivision(int32_t a, int32_t b) { return b == 0 ? 0 : (a + b - 1) / b; }
inline uint32_t AlignUp(uint32_t a, uint32_t b) { return (a + b - 1) / b * b; }
inline float ToFloat(bfloat16_t a) { return float(a); }
inline bfloat16_t ToBfloat16(float a) { return bfloat16_t(a); }

template <pipe_t From, pipe_t To> struct TQueSync {
    inline void SetFlag(TEventID id) { set_flag(From, To, id); }
    inline void WaitFlag(TEventID id) { wait_flag(From, To, id); }
};

enum class DcciDst { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };
enum class CacheMode { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL };
enum class MemDsbT { ALL, DDR, UB, SEQ };
enum class LayoutMode { NONE, BSNGD, SBNGD, BNGS1S2, NORMAL };
constexpr FixpipeConfig CFG_NZ = {CO2Layout::NZ}, CFG_ROW_MAJOR = {CO2Layout::ROW_MAJOR};

// A Matmul's configuration tunes the library's own pipeline, which is not modelled.
using MatmulConfig = int32_t;
constexpr MatmulConfig CFG_NORM = 0, CFG_MDL = 1;
template <TPosition Position, CubeFormat Format, typename Element, bool Transposes = false,
          LayoutMode Layout = LayoutMode::NONE>
struct MatmulType {
    using T = Element;
    static constexpr TPosition pos = Position;
    static constexpr CubeFormat format = Format;
    static constexpr bool isTrans = Transposes;
    static constexpr LayoutMode layout = Layout;
};
namespace tiling { using AscendC::TCubeTiling; }
}

namespace matmul = AscendC;
using AscendC::TCubeTiling;
using AscendC::QuantMode_t;
inline int64_t get_block_idx() { return AscendC::GetBlockIdx() / AscendC::GetSubBlockNum(); }
inline int64_t get_block_num() { return AscendC::GetBlockNum(); }
