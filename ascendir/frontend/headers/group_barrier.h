// A barrier between two groups of vector cores.
// Only for a source that names GroupBarrier

#ifdef __FIRST_READING
namespace AscendC {
template <PipeMode Mode> class GroupBarrier {
public:
    GroupBarrier(GM_ADDR workspace, uint32_t arriving, uint32_t waiting) : __arriving(arriving), __waiting(waiting) {
        static_assert(Mode == PipeMode::MTE3_MODE, "a GroupBarrier signals through MTE3");
        __arrivals.SetGlobalBuffer((int32_t*)workspace);
        __passes.SetGlobalBuffer((int32_t*)(workspace + 64));
        __InitGroup();
    }
    void Arrive(uint32_t) {
        if (__round > 1) __AwaitGroup(__passes, (__round - 1) * __waiting);
        __CountGroup(__arrivals, std::max(__arriving, __waiting));
        __round++, __has_arrived = true;
    }
    void Wait(uint32_t) {
        __AwaitGroup(__arrivals, (__round - __has_arrived) * __arriving);
        __CountGroup(__passes, std::max(__arriving, __waiting));
        __round += !__has_arrived, __has_arrived = false;
    }
    uint64_t GetWorkspaceLen() { return 512 * std::max(__arriving, __waiting); }
    GlobalTensor<int32_t> __arrivals, __passes;
    uint32_t __arriving, __waiting, __round = 1;
    bool __has_arrived = false;
};
}
#endif
