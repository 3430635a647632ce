// The constants, traits and small functions of Ascend C that are plain C++.

using event_t = int32_t;
constexpr event_t EVENT_ID0 = 0, EVENT_ID1 = 1, EVENT_ID2 = 2, EVENT_ID3 = 3;
constexpr event_t EVENT_ID4 = 4, EVENT_ID5 = 5, EVENT_ID6 = 6, EVENT_ID7 = 7;
void set_flag(pipe_t from, pipe_t to, AscendC::__Number id);
void wait_flag(pipe_t from, pipe_t to, AscendC::__Number id);
void pipe_barrier(pipe_t pipe);

enum KernelMetaType : uint8_t {
    KERNEL_TYPE_AIV_ONLY, KERNEL_TYPE_AIC_ONLY, KERNEL_TYPE_MIX_AIV_1_0, KERNEL_TYPE_MIX_AIC_1_0,
    KERNEL_TYPE_MIX_AIC_1_1, KERNEL_TYPE_MIX_AIC_1_2, KERNEL_TYPE_AICORE, KERNEL_TYPE_VECTORCORE,
    KERNEL_TYPE_MIX_AICORE, KERNEL_TYPE_MIX_VECTOR_CORE, KERNEL_TYPE_MAX
};

struct float8_e4m3_t { uint8_t bits; };
struct float8_e5m2_t { uint8_t bits; };
// A tensor of these may be copied, and registers convert them. Any other call on one is refused.
inline namespace __encoded {
struct hifloat8_t { uint8_t bits; };
struct float8_e8m0_t { uint8_t bits; };
struct float4_e2m1x2_t { uint8_t bits; };
struct float4_e1m2x2_t { uint8_t bits; };
struct int4x2_t { uint8_t bits; };
}
// These may only be named and measured.
inline namespace __unmodelled {
struct mx_fp8_e4m3_t {};
struct mx_fp8_e5m2_t {};
struct mx_fp8_e8m0_t {};
struct complex32 { half real, imag; };
struct complex64 { float real, imag; };
}
using fp8_e4m3fn_t = float8_e4m3_t;
using fp8_e5m2_t = float8_e5m2_t;
using fp8_e8m0_t = float8_e8m0_t;
using fp4x2_e2m1_t = float4_e2m1x2_t;
using fp4x2_e1m2_t = float4_e1m2x2_t;
using int4b_t = _BitInt(4);

namespace AscendC {
using ::int4b_t, ::fp8_e4m3fn_t, ::fp8_e5m2_t, ::fp8_e8m0_t, ::fp4x2_e2m1_t, ::fp4x2_e1m2_t;
using ::hifloat8_t, ::mx_fp8_e4m3_t, ::mx_fp8_e5m2_t, ::mx_fp8_e8m0_t, ::complex32, ::complex64;
using ::printf, ::int4x2_t;
template <typename... A> int PRINTF(const char*, A&&...);

namespace Std {
using namespace std;
template <typename T, typename... A> constexpr bool is_one_of_v = (__is_same(T, A) || ...);
template <typename T, typename... A> struct is_one_of : bool_constant<is_one_of_v<T, A...>> {};
template <typename A, typename B> using IsSame = bool_constant<__is_same(A, B)>;
template <typename A, typename B> using IsNotSame = bool_constant<!__is_same(A, B)>;
template <size_t N> using Int = integral_constant<size_t, N>;
template <typename A, typename B> constexpr auto min(const A& a, const B& b) { return a < b ? a : b; }
template <typename A, typename B> constexpr auto max(const A& a, const B& b) { return a > b ? a : b; }
template <typename A, typename B> constexpr auto ceil_division(const A& a, const B& b) { return (a + b - 1) / b; }
template <typename A, typename B> constexpr auto ceil_div(const A& a, const B& b) { return (a + b - 1) / b; }
template <typename A, typename B> constexpr auto ceil_align(const A& a, const B& b) { return (a + b - 1) / b * b; }
}

template <bool V> using BoolInst = std::bool_constant<V>;
using TrueType = std::true_type;
using FalseType = std::false_type;
template <typename A, typename B> struct IsSameType : std::is_same<A, B> {};
template <bool C, typename A, typename B> using Conditional = std::conditional<C, A, B>;
template <typename...> struct Tuple {};
template <typename T, typename... A> constexpr bool SupportType() { return (__is_same(T, A) || ...); }
template <typename T, int... N> constexpr bool SupportBytes() { return ((sizeof(T) == N) || ...); }
template <auto V, auto... A> constexpr bool SupportEnum() { return ((V == A) || ...); }
template <typename T> constexpr bool IsHalfByteDataType() { return __is_same(T, int4b_t); }
template <typename T> struct SizeOfBits { static constexpr uint32_t value = __is_same(T, int4b_t) ? 4 : 8 * sizeof(T); };
template <typename T> struct NumericLimits {
    static constexpr T Max() { return std::numeric_limits<T>::max(); }
    static constexpr T Min() { return std::numeric_limits<T>::min(); }
    static constexpr T Lowest() { return std::numeric_limits<T>::lowest(); }
    static constexpr T Infinity() { return std::numeric_limits<T>::infinity(); }
    static constexpr T NegativeInfinity() { return T(-INFINITY); }
    static constexpr T QuietNaN() { return std::numeric_limits<T>::quiet_NaN(); }
};

constexpr uint16_t ONE_BLK_SIZE = 32;
constexpr int32_t ONE_REPEAT_BYTE_SIZE = 256, MAX_REPEAT_TIMES = 255, DEFAULT_BLOCK_SIZE = 256;
constexpr int32_t DEFAULT_BLK_STRIDE = 1, DEFAULT_BLK_NUM = 8, DEFAULT_REDUCE_DST_REP_STRIDE = 1;
constexpr uint8_t DEFAULT_REPEAT_STRIDE = 8, HALF_DEFAULT_REPEAT_STRIDE = 4, ONE_FOURTH_DEFAULT_REPEAT_STRIDE = 2;
constexpr uint8_t DEFAULT_DATA_COPY_NBURST = 1, DEFAULT_DATA_COPY_STRIDE = 0, PAD_SIZE = 4, MRG_SORT_ELEMENT_LEN = 4;
constexpr int32_t BLOCK_CUBE = 16, CUBE_MAX_SIZE = 256, DEFAULT_C0_SIZE = 32, BYTE_PER_FRACTAL = 512;
constexpr int32_t ONE_BYTE_BIT_SIZE = 8, HALF_FACTOR = 2, DOUBLE_FACTOR = 2, MIN_BLOCK_LEN = 1, K_MAX_DIM = 8;
constexpr int32_t FULL_MASK_LEN = 128, HALF_MASK_LEN = 64, NCHW_CONV_ADDR_LIST_SIZE = 16, QUE_MAX_EVENT = 8;
constexpr uint8_t B8_BYTE_SIZE = 1, B16_BYTE_SIZE = 2, B32_BYTE_SIZE = 4, B64_BYTE_SIZE = 8;
constexpr uint8_t B16_DATA_NUM_PER_BLOCK = 16, B32_DATA_NUM_PER_BLOCK = 8;
constexpr int32_t B16_DATA_NUM_PER_REPEAT = 128, B32_DATA_NUM_PER_REPEAT = 64;
constexpr uint32_t ONE_BLK_FLOAT_NUM = 8, ONE_BLK_HALF_NUM = 16, BRCB_BROADCAST_NUMBER = 8;
constexpr uint32_t ONE_REPEAT_FLOAT_SIZE = 64, ONE_REPEAT_HALF_SIZE = 128, FLOAT_REPEAT_SIZE = 64, HALF_REPEAT_SIZE = 128;
constexpr uint32_t MAX_REPEAT_FLOAT_SIZE = 64 * 255, MAX_REPEAT_HALF_SIZE = 128 * 255, INT4_TWO = 2, INT4_BIT_NUM = 4;
constexpr uint32_t F32_INF = 0x7f800000, F32_NEG_INF = 0xff800000, F32_NAN = 0x7fc00000;
constexpr uint32_t DROPOUT_MODE_BYTE_MISALIGN = 1, DROPOUT_MODE_BYTE_ALIGN = 2;
constexpr uint32_t DROPOUT_MODE_BIT_ALIGN = 3, DROPOUT_MODE_BIT_MISALIGN = 4;
constexpr uint64_t MASK_PLACEHOLDER = 0, MASK_PLACEHOLDER_LIST[2] = {0, 0}, FULL_MASK = 0xffffffffffffffff;
constexpr int32_t MIX = 0, AIC = 1, AIV = 2;
constexpr TEventID INVALID_TEVENTID = -1;

constexpr size_t RESERVED_WORKSPACE = 16 << 20;
constexpr uint32_t CACHE_LINE_SIZE = 64, TMP_UB_SIZE = 8 << 10, TOTAL_L0A_SIZE = 64 << 10, TOTAL_L0B_SIZE = 64 << 10;
#if __NPU_ARCH__ == 2201
constexpr uint32_t TOTAL_UB_SIZE = 192 << 10, TMP_UB_OFFSET = 184 << 10;
constexpr uint32_t TOTAL_L1_SIZE = (512 << 10) - 128, TOTAL_L0C_SIZE = 128 << 10;
#else
constexpr uint32_t TOTAL_UB_SIZE = 248 << 10, TMP_UB_OFFSET = 248 << 10;
constexpr uint32_t TOTAL_L1_SIZE = 512 << 10, TOTAL_L0C_SIZE = 256 << 10;
constexpr uint32_t ONE_BLOCK_SIZE = 32;
#endif
constexpr uint32_t VECTOR_REG_WIDTH = 256, VECTOR_REG_WIDTH_2XVL = 512;
constexpr uint32_t GetVecLen() { return VECTOR_REG_WIDTH; }
constexpr int32_t TOTAL_VEC_LOCAL_SIZE = TMP_UB_OFFSET;

constexpr int16_t GetDataBlockSizeInBytes() { return ONE_BLK_SIZE; }
constexpr uint32_t Ceil(uint32_t a, uint32_t b) { return b == 0 ? 0 : (a + b - 1) / b; }
constexpr uint32_t DivCeil(uint32_t a, uint32_t b) { return (a + b - 1) / b; }
constexpr uint32_t ConstCeil(uint32_t a, uint32_t b) { return (a + b - 1) / b; }
constexpr int32_t CeilDivision(int32_t a, int32_t b) { return b == 0 ? 0 : (a + b - 1) / b; }
constexpr uint32_t AlignUp(uint32_t a, uint32_t b) { return (a + b - 1) / b * b; }
struct __Short { uint16_t value; template <typename T> constexpr __Short(T given) : value(given) {} };
// They come with the Matmul library's header. Ending in an empty pack, they lose to an author's own.
template <typename... None> constexpr uint16_t CeilDiv(__Short a, __Short b, None...) { return (a.value + b.value - 1) / b.value; }
template <typename... None> constexpr uint16_t CeilAlign(__Short a, __Short b, None...) { return CeilDiv(a, b) * b.value; }
template <typename T, typename... None> constexpr T Align(T a, T b, None...) { return b == 0 ? 0 : (a + b - 1) / b * b; }
template <typename T, typename... None> constexpr T AlignDown(T a, T b, None...) { return b == 0 ? 0 : a / b * b; }
template <typename T, typename... None> constexpr T CeilT(T a, T b, None...) { return (a + b - 1) / b; }
template <typename T, typename... None> constexpr T CeilAlign(T a, T b, None...) { return (a + b - 1) / b * b; }

constexpr Hardware GetPhyType(TPosition p) {
    using P = TPosition;
    return p == P::GM || p == P::CO2 ? Hardware::GM
        : p == P::A1 || p == P::B1 || p == P::C1 || p == P::TSCM ? Hardware::L1
        : p == P::A2 ? Hardware::L0A : p == P::B2 ? Hardware::L0B : p == P::CO1 ? Hardware::L0C
        : p == P::C2 ? Hardware::BIAS : p == P::C2PIPE2GM ? Hardware::FIXBUF : Hardware::UB;
}

template <pipe_t From, pipe_t To> struct TQueSync {
    inline void SetFlag(TEventID id) { set_flag(From, To, id); }
    inline void WaitFlag(TEventID id) { wait_flag(From, To, id); }
};

enum class DcciDst { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };
enum class MemDsbT { ALL, DDR, UB, SEQ };
template <MemDsbT> void DataSyncBarrier();
constexpr FixpipeConfig CFG_NZ = {CO2Layout::NZ}, CFG_ROW_MAJOR = {CO2Layout::ROW_MAJOR};
}
