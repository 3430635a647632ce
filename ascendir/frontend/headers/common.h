// The constants, traits and small functions of Ascend C that are plain C++.

using event_t = int32_t;
constexpr event_t EVENT_ID0 = 0, EVENT_ID1 = 1, EVENT_ID2 = 2, EVENT_ID3 = 3;
constexpr event_t EVENT_ID4 = 4, EVENT_ID5 = 5, EVENT_ID6 = 6, EVENT_ID7 = 7;
void set_flag(pipe_t from, pipe_t to, AscendC::__Number id);
void wait_flag(pipe_t from, pipe_t to, AscendC::__Number id);
void pipe_barrier(pipe_t pipe);

namespace AscendC {
namespace Std { using namespace std; }
using ::printf;
template <typename... A> int PRINTF(const char*, A&&...);
template <typename A, typename B> struct IsSameType : std::is_same<A, B> {};
template <bool C, typename A, typename B> using Conditional = std::conditional<C, A, B>;
template <typename T> using PrimT = T;

constexpr int32_t ONE_BLK_SIZE = 32, ONE_REPEAT_BYTE_SIZE = 256, MAX_REPEAT_TIMES = 255;
constexpr int32_t DEFAULT_BLK_STRIDE = 1, DEFAULT_REPEAT_STRIDE = 8, DEFAULT_BLK_NUM = 8;
constexpr int32_t BLOCK_CUBE = 16, CUBE_MAX_SIZE = 256, DEFAULT_C0_SIZE = 32, ONE_BYTE_BIT_SIZE = 8;
constexpr int32_t ONE_BLK_FLOAT_NUM = 8, ONE_BLK_HALF_NUM = 16;
constexpr int32_t ONE_REPEAT_FLOAT_SIZE = 64, ONE_REPEAT_HALF_SIZE = 128;
constexpr uint64_t MASK_PLACEHOLDER = 0, FULL_MASK = 0xffffffffffffffff;
constexpr int32_t MIX = 0, AIC = 1, AIV = 2;

constexpr uint32_t GetDataBlockSizeInBytes() { return ONE_BLK_SIZE; }
inline int64_t GetTaskRation() { return GetTaskRatio(); }
constexpr uint32_t Ceil(uint32_t a, uint32_t b) { return b == 0 ? 0 : (a + b - 1) / b; }
constexpr uint32_t DivCeil(uint32_t a, uint32_t b) { return (a + b - 1) / b; }
constexpr int32_t CeilDivision(int32_t a, int32_t b) { return b == 0 ? 0 : (a + b - 1) / b; }
constexpr uint32_t AlignUp(uint32_t a, uint32_t b) { return (a + b - 1) / b * b; }
inline float ToFloat(bfloat16_t a) { return float(a); }
inline bfloat16_t ToBfloat16(float a) { return bfloat16_t(a); }

template <pipe_t From, pipe_t To> struct TQueSync {
    inline void SetFlag(TEventID id) { set_flag(From, To, id); }
    inline void WaitFlag(TEventID id) { wait_flag(From, To, id); }
};

enum class DcciDst { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };
enum class MemDsbT { ALL, DDR, UB, SEQ };
constexpr FixpipeConfig CFG_NZ = {CO2Layout::NZ}, CFG_ROW_MAJOR = {CO2Layout::ROW_MAJOR};
}

using AscendC::GetSysWorkSpacePtr;
inline int64_t get_block_idx() { return AscendC::GetBlockIdx() / AscendC::GetSubBlockNum(); }
inline int64_t get_block_num() { return AscendC::GetBlockNum(); }
// The translator reads each of these anew at each use.
const int64_t block_idx = get_block_idx(), block_num = get_block_num();
