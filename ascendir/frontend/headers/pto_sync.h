// PTO's events, and its queues and barriers between cores.
// Only for a source that names pto/

#ifdef __FIRST_READING
void get_buf(pipe_t pipe, uint64_t id, uint64_t mode);
void rls_buf(pipe_t pipe, uint64_t id, uint64_t mode);

namespace pto {
void __signal(pipe_t pipe, int mode, int id);
#include "generated_tile_events.h"
constexpr pipe_t __pipe_of(Op op) { return pipe_t(int(op) & 15); }

#ifdef __PTO_AUTO__
constexpr bool __is_manual = false;
#else
constexpr bool __is_manual = true;
#endif
template <pipe_t From, pipe_t To> inline event_t __next_event_id() {
    static event_t next = 0;
    event_t id = next;
    next = (next + 1) % 8;
    return id;
}

template <Op From, Op To, bool AutoToken = true, event_t Id = EVENT_ID0> struct Event : __Event {
    static constexpr pipe_t srcPipe = __pipe_of(From), dstPipe = __pipe_of(To);
    static constexpr bool __enters_l1 = From == Op::TMOV_V2M || From == Op::TEXTRACT_V2M;
    static constexpr bool IsCrossCore = __NPU_ARCH__ != 2201 ? From == Op::TMOV_A2V || __enters_l1
        : (From == Op::TMOV_A2V && dstPipe == PIPE_V) || (__enters_l1 && dstPipe == PIPE_MTE1);
    const event_t token = AutoToken ? __next_event_id<srcPipe, dstPipe>() : Id;

    Event() {}
    Event(RecordEvent) { Record(); }
    Event& operator=(RecordEvent) { return Record(); }
    Event& InitAddr(uint64_t) { return *this; }
    template <uint8_t CrossCoreId = 0xff> Event& Init() { return Record<CrossCoreId>(); }
    template <uint8_t CrossCoreId = 0xff> Event& Record() {
        if constexpr (!__is_manual) {}
        else if constexpr (!IsCrossCore) { if constexpr (srcPipe != dstPipe) set_flag(srcPipe, dstPipe, token); }
        else if constexpr (__NPU_ARCH__ == 2201) __signal(srcPipe, 2, CrossCoreId);
        else set_intra_block(srcPipe, CrossCoreId), set_intra_block(srcPipe, CrossCoreId + 16);
        return *this;
    }
    template <uint8_t CrossCoreId = 0xff> Event& Wait() {
        if constexpr (!__is_manual) {}
        else if constexpr (IsCrossCore && __NPU_ARCH__ == 2201) wait_flag_dev(CrossCoreId);
        else if constexpr (IsCrossCore) wait_intra_block(srcPipe, CrossCoreId);
        else if constexpr (srcPipe != dstPipe) wait_flag(srcPipe, dstPipe, token);
        else if constexpr (__NPU_ARCH__ == 2201 || srcPipe == PIPE_MTE2 || srcPipe == PIPE_MTE3) pipe_barrier(srcPipe);
        return *this;
    }
};
template <typename... E> inline void TSYNC(E&... events) { (events.Wait(), ...); }
template <Op Kind> inline void TSYNC() { if constexpr (__is_manual) pipe_barrier(__pipe_of(Kind)); }
template <pipe_t From, pipe_t To> inline void PtoSetWaitFlag(event_t set = EVENT_ID0, event_t wait = EVENT_ID0) {
    if constexpr (__is_manual) set_flag(From, To, set), wait_flag(From, To, wait);
}

enum class SyncAllMode : uint8_t { Hard, Soft };
enum class SyncCoreType : uint8_t { AIVOnly, AICOnly, Mix };
template <typename... A> void __sync_all(SyncCoreType, const A&...);
template <SyncCoreType Cores = SyncCoreType::AIVOnly> inline void SYNCALL() { __sync_all(Cores); }
template <SyncAllMode Mode, SyncCoreType Cores = SyncCoreType::AIVOnly, typename G> inline void SYNCALL(G& workspace, int32_t used = 0) {
    if constexpr (Mode == SyncAllMode::Hard) __sync_all(Cores); else __sync_all(Cores, workspace, used);
}

enum CVSyncMode : uint16_t { C_ALL_CORE_SYNC = 0, V_ALL_CORE_SYNC = 0, V_SUBCORES_SYNC, CV_CORE_SYNC };
constexpr uint16_t getFFTSMsg(uint16_t mode, uint16_t id, uint16_t count = 1) { return (count & 15) | (mode & 3) << 4 | (id & 15) << 8; }
constexpr uint16_t _getFFTSMsg(CVSyncMode mode, uint16_t id, uint16_t count = 1) { return getFFTSMsg(mode, id, count); }
enum TSyncCVMode : uint8_t { CUBE_ALL_CORE_SYNC = 0, VEC_ALL_CORE_SYNC = 0, VEC_SUBCORES_SYNC, CV_CORES_SYNC };
#define FFTS_MODE_VAL 0x2
constexpr int kCvCommSlotBytes = 512, kCvMaxCores = 25;
// It returns a number that no other running block has. The block's own stands for that of its core.
template <int Bytes = kCvCommSlotBytes, int = kCvMaxCores> inline int TSYNC_CVID(int block, uint8_t* slots) {
    uint32_t* slot = (uint32_t*)(slots + size_t(block) * Bytes);
#if __NPU_ARCH__ != 2201
#elif defined(__DAV_CUBE__)
    *slot = block, dcci(slot, SINGLE_CACHE_LINE), __signal(PIPE_MTE2, CV_CORE_SYNC, 12);
#else
    dcci(slot, SINGLE_CACHE_LINE), wait_flag_dev(12);
    [[maybe_unused]] uint32_t handed = *slot;
#endif
    return block;
}

// One flag says that data is ready, and the next that its buffer is free.
enum class SyncOpType : uint8_t { TSTORE_C2GM, TSTORE_V2GM, TMOV_C2UB, TINSERT_V2L1, TLOAD };
template <SyncOpType Producer, SyncOpType> struct TSync_Custom {
    static constexpr bool is_c2v = Producer == SyncOpType::TSTORE_C2GM || Producer == SyncOpType::TMOV_C2UB, is_v2c = !is_c2v;
    static constexpr pipe_t __writer = is_c2v ? PIPE_FIX : PIPE_MTE3;
    static constexpr pipe_t __reader = Producer == SyncOpType::TMOV_C2UB ? PIPE_V : Producer == SyncOpType::TINSERT_V2L1 ? PIPE_MTE1 : PIPE_MTE2;
    uint16_t flag_id;
    void record() const { __set(__writer, flag_id, is_c2v); }
    void wait() const { __wait(__reader, flag_id, is_v2c); }
    void allocate() const { __wait(__writer, flag_id + 1, is_c2v); }
    void free() const { __set(__NPU_ARCH__ != 2201 && is_v2c ? PIPE_MTE1 : __reader, flag_id + 1, is_v2c); }
    static void __set(pipe_t pipe, int id, bool onCube) {
        if constexpr (__NPU_ARCH__ == 2201) __signal(pipe, 2, id);
        else if (set_intra_block(pipe, id); onCube) set_intra_block(pipe, id + 16);
    }
    static void __wait(pipe_t pipe, int id, bool onCube) {
        if constexpr (__NPU_ARCH__ == 2201) wait_flag_dev(id);
        else if (wait_intra_block(pipe, id); onCube) wait_intra_block(pipe, id + 16);
    }
};

enum TileSplitAxis : uint8_t { TILE_NO_SPLIT, TILE_UP_DOWN, TILE_LEFT_RIGHT, TILE_UP_DOWN_ODD, TILE_LEFT_RIGHT_ODD };
enum Direction : uint8_t { DIR_C2V = 1, DIR_V2C, DIR_BOTH, DIR_C2V_GM = 5, DIR_V2C_GM, DIR_BOTH_GM };
// It returns the number by which the translator knows the queue.
int __open_queue(int flag, int direction, int size, int slots, int localSlots, bool isWhole, bool unitFlag,
                 void* ring, uint32_t vectorBuffer, uint32_t cubeBuffer);
template <typename... A> void __queue_op(const char* name, int queue, TileSplitAxis, A&...);
template <uint8_t Flag, uint8_t Way, uint32_t SlotSize, uint32_t Slots, uint32_t LocalSlots = 2, bool IsWhole = false, bool UnitFlag = false>
struct TPipe {
    struct RingFiFo { static constexpr uint32_t SLOT_SIZE = SlotSize, SLOT_NUM = Slots, LOCAL_SLOT_NUM = LocalSlots; };
    int __number;
    explicit TPipe(void* ring, uint32_t vectorBuffer, uint32_t cubeBuffer)
        : __number(__open_queue(Flag, Way, SlotSize, Slots, LocalSlots, IsWhole, UnitFlag, ring, vectorBuffer, cubeBuffer)) {}
};
#define __OF_QUEUE(NAME) \
    template <typename Pipe, typename Entry, TileSplitAxis Split, typename... A> inline RecordEvent NAME(Pipe& pipe, Entry& entry, A&&... rest) { \
        (__await(rest), ...); \
        __queue_op(#NAME, pipe.__number, Split, entry, rest...); \
        if constexpr (!__is_manual) pipe_barrier(PIPE_ALL); \
        return {}; \
    }
__OF_QUEUE(TALLOC)
__OF_QUEUE(TPUSH)
__OF_QUEUE(TPOP)
__OF_QUEUE(TFREE)
#undef __OF_QUEUE
template <typename Pipe, TileSplitAxis Split, typename... E> inline RecordEvent TFREE(Pipe& pipe, E&... events) {
    (events.Wait(), ...);
    __queue_op("TFREE", pipe.__number, Split);
    return {};
}
}
#endif
