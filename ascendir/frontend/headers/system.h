// The core's settings and registers, and the compiler's names for them.

using AscendC::GetSysWorkSpacePtr;
#ifdef __HAS_TILES
int64_t get_block_idx(), get_block_num(), get_subblockid(), get_subblockdim();
void wait_flag_dev(int64_t id);
#else
inline int64_t get_block_idx() { return AscendC::GetBlockIdx() / AscendC::GetSubBlockNum(); }
inline int64_t get_block_num() { return AscendC::GetBlockNum(); }
inline int64_t get_subblockid() { return AscendC::GetSubBlockIdx(); }
inline int64_t get_subblockdim() { return AscendC::GetSubBlockNum(); }
inline void wait_flag_dev(int64_t id) { AscendC::CrossCoreWaitFlag(id); }
#endif
__ANEW const int64_t block_idx = get_block_idx(), block_num = get_block_num();

inline void SetSysWorkSpacePtr(GM_ADDR workspace) { AscendC::SetSysWorkspaceForce(workspace); }
inline void set_ffts_base_addr(uint64_t address) { AscendC::SetFftsBaseAddr((GM_ADDR)address); }
void ffts_cross_core_sync(pipe_t pipe, uint64_t message);
void set_intra_block(pipe_t pipe, int64_t id), wait_intra_block(pipe_t pipe, int64_t id);
inline int64_t get_sys_cnt() { return AscendC::GetSystemCycle(); }
inline void set_padding(uint64_t value) { AscendC::__set_padding(value); }
inline void icache_preload(int64_t) {}  // It bears on time only.
inline void trap() { AscendC::Trap(); }

inline void set_mask_norm() { AscendC::SetMaskNorm(); }
inline void set_mask_count() { AscendC::SetMaskCount(); }
inline void set_vector_mask(uint64_t high, uint64_t low) { AscendC::SetVectorMask<half>(high, low); }
inline void set_atomic_none() { AscendC::SetAtomicNone(); }
inline void set_atomic_add() { AscendC::SetAtomicAdd(); }
inline void set_atomic_max() { AscendC::SetAtomicMax(); }
inline void set_atomic_min() { AscendC::SetAtomicMin(); }
inline void set_atomic_f32() { AscendC::SetAtomicType<float>(); }
inline void set_atomic_f16() { AscendC::SetAtomicType<half>(); }
inline void set_atomic_bf16() { AscendC::SetAtomicType<bfloat16_t>(); }
inline void set_atomic_s32() { AscendC::SetAtomicType<int32_t>(); }
inline void set_atomic_s16() { AscendC::SetAtomicType<int16_t>(); }
inline void set_atomic_s8() { AscendC::SetAtomicType<int8_t>(); }

enum mem_dsb_t { DSB_ALL, DSB_DDR, DSB_UB, DSB_SEQ };
inline void dsb(mem_dsb_t) { AscendC::DataSyncBarrier<AscendC::MemDsbT::ALL>(); }
enum cache_line_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum dcci_dst_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };
void __clean_cache(const AscendC::GlobalTensor<uint8_t>& line, int32_t extent, int32_t kind);
template <typename T> inline void dcci(T* address, int32_t extent, int32_t kind = CACHELINE_OUT) {
    AscendC::GlobalTensor<uint8_t> line;
    line.SetGlobalBuffer((uint8_t*)address);
    __clean_cache(line, extent, kind);
}

namespace AscendC {
inline int64_t GetTaskRation() { return GetTaskRatio(); }
inline int64_t GetBlockIdxImpl() { return GetBlockIdx(); }
inline int64_t GetSubBlockIdxImpl() { return GetSubBlockIdx(); }
inline void SetSyncBaseAddr(uint64_t address) { set_ffts_base_addr(address); }
constexpr uint16_t GetffstMsg(uint16_t mode, uint16_t id) { return 1 | (mode & 3) << 4 | (id & 15) << 8; }
template <pipe_t Pipe, uint8_t Mode = 2> inline void NotifyEvent(uint16_t id) { CrossCoreSetFlag<Mode, Pipe>(id); }
template <pipe_t Pipe = PIPE_S> inline void WaitEvent(uint16_t id) { CrossCoreWaitFlag<0, Pipe>(id); }

// It brings the line into the data cache, as a read does.
template <typename T> inline void DataCachePreload(const GlobalTensor<uint64_t>& source, T bytes) {
    source.GetValue(bytes / 8);
}
// These bear on time only.
inline void ICachePreLoad(int64_t) {}
#define PRELOAD(length) AscendC::ICachePreLoad(length)
template <int Count = 1> inline void Nop() {}
// They act only in a super kernel.
template <pipe_t = PIPE_MTE3, pipe_t = PIPE_FIX> inline void SetNextTaskStart() {}
inline void WaitPreTaskEnd() {}
// A build can switch these off, so a kernel may not rely on the barriers within them.
template <typename T, typename... Shape> inline void DumpTensor(const T&, uint32_t, uint32_t, const Shape&...) {}
template <typename T> inline void DumpAccChkPoint(const T&, uint32_t, uint32_t, uint32_t) {}
inline void PrintTimeStamp(uint32_t) {}
inline void MetricsProfStart() {}
inline void MetricsProfStop() {}

enum class EngineType : int32_t { AIC = 1, AIV };
template <EngineType Engine, auto Function, typename... A> inline void Async(A... arguments) {
    if (Engine == EngineType::AIC ? ASCEND_IS_AIC : ASCEND_IS_AIV) Function(arguments...);
}

// Bit 48 of the control register lets floats overflow to infinity.
enum class SaturationMode : uint8_t { FLOAT, FLOAT8, INT, CAST };
void __SetOtherControlBits();
template <SaturationMode Mode> inline void SetSaturationFlag(bool saturates) {
    if constexpr (Mode == SaturationMode::FLOAT) __SetOverflow(!saturates); else __SetOtherControlBits();
}
// With bit 60, bit 59 says whether a register's Cast wraps integers. Without it, the Cast's own trait does.
bool __casts_follow_control = true, __casts_wrap = false;
template <int8_t First, int8_t Last> inline void SetCtrlSpr(int64_t value) {
    if constexpr (First == 48 && Last == 48) __SetOverflow(value);
    else if constexpr (First == 59 && Last == 59 && __NPU_ARCH__ == 3510) __casts_wrap = value;
    else if constexpr (First == 60 && Last == 60 && __NPU_ARCH__ == 3510) __casts_follow_control = value;
    else __SetOtherControlBits();
}
template <int8_t First, int8_t Last> inline int64_t GetCtrlSpr() {
    if constexpr (First != Last || (First != 48 && First != 59 && First != 60)) __SetOtherControlBits();
    return First == 48 || (First == 59 ? __casts_wrap : __casts_follow_control);
}
}

constexpr uint64_t __usual_control = 1ul << 48 | (__NPU_ARCH__ == 3510 ? 1ul << 60 : 0), __cast_bits = __NPU_ARCH__ == 3510 ? 3ul << 59 : 0;
inline uint64_t get_ctrl() {
    using namespace AscendC;
    return (__usual_control & ~__cast_bits) | ((uint64_t(__casts_wrap) << 59 | uint64_t(__casts_follow_control) << 60) & __cast_bits);
}
inline void set_ctrl(uint64_t bits) {
    if ((bits ^ __usual_control) & ~__cast_bits) AscendC::__SetOtherControlBits();
    if constexpr (__cast_bits != 0) AscendC::__casts_wrap = bits >> 59 & 1, AscendC::__casts_follow_control = bits >> 60 & 1;
}

namespace AscendC {
using MutexID = uint8_t;
constexpr MutexID MAX_MUTEXID = 27;
struct Mutex {
    template <pipe_t Pipe> static inline void Lock(MutexID id) { __Lock<Pipe>(id); }
    template <pipe_t Pipe> static inline void Unlock(MutexID id) { __Unlock<Pipe>(id); }
};

struct AscendCUtils {
    static inline void SetOverflow(uint64_t value) { __SetOverflow(value); }
    static inline int64_t GetRsvdCnt() { return get_rsvd_cnt(); }
    static constexpr int32_t GetBitSize(int32_t bytes) { return 8 * bytes; }
    static constexpr int32_t GetC0Size() { return DEFAULT_C0_SIZE; }
    static constexpr int32_t GetC0Count(int32_t bytes) { return DEFAULT_C0_SIZE / bytes; }
    static constexpr int32_t GetDefaultBlockNum() { return DEFAULT_BLK_NUM; }
    template <typename T, bool Sets = true> static inline void SetMask(uint64_t high, uint64_t low) {
        if constexpr (Sets) SetVectorMask<T>(high, low);
    }
    template <typename T, bool Sets = true> static inline void SetMask(int32_t length) {
        if constexpr (Sets) SetVectorMask<T>(length);
    }
    template <typename T> static inline void SetMaskCount() { AscendC::SetMaskCount(); }
    template <typename T> static inline void SetMaskNorm() { AscendC::SetMaskNorm(); }
    template <bool Sets = true> static inline void ResetMask() { if constexpr (Sets) AscendC::ResetMask(); }
};
}
