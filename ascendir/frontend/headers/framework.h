// Pools, tensor lists, shapes, and the framework's other classes and settings.

#define K_MAX_SHAPE_DIM 8

namespace AscendC {
enum class DataFormat : uint8_t { ND, NZ, NCHW, NC1HWC0, NHWC, NCDHW, NDC1HWC0, FRACTAL_Z_3D };
#define __EACH_DIMENSION(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7)
struct ShapeInfo {
    ShapeInfo() {}
    ShapeInfo(uint8_t rank, const uint32_t* lengths, uint8_t originalRank, const uint32_t* original, DataFormat format)
        : shapeDim(rank), originalShapeDim(originalRank), dataFormat(format) {
#define __COPY(n) if (n < rank) shape[n] = lengths[n]; if (n < originalRank) originalShape[n] = original[n];
        __EACH_DIMENSION(__COPY)
    }
    ShapeInfo(uint8_t rank, const uint32_t* lengths, DataFormat format = DataFormat::ND)
        : ShapeInfo(rank, lengths, rank, lengths, format) {}
    uint8_t shapeDim, originalShapeDim;
    uint32_t shape[8], originalShape[8];
    DataFormat dataFormat;
};
inline uint64_t GetShapeSize(const ShapeInfo& info) {
#define __FACTOR(n) * (n < info.shapeDim ? info.shape[n] : 1)
    return uint64_t(1) __EACH_DIMENSION(__FACTOR);
}
#undef __COPY
#undef __FACTOR
#undef __EACH_DIMENSION

// The settings only tune how a queue keeps its state.
struct TQueConfig {
    bool nd2nz = false, nz2nd = false, scmBlockGroup = false;
    uint32_t bufferLen = 0, bufferNumber = 0, consumerSize = 0;
    TPosition consumer[8] = {};
    bool enableStaticEvtId = false, enableLoopQueue = false;
};
template <TPosition Source, int32_t Depth = 1, auto Mask = 0> using TSCM = TQueBind<Source, TPosition::TSCM, Depth, Mask>;

struct TBuffAddr {
    uint32_t dataLen = 0, bufferAddr = 0;
    TBufHandle bufferHandle;
    uint8_t logicPos = 0;
};
template <typename Tensor> struct __AddressOf {
    struct Position {
        Tensor* tensor;
        operator uint8_t() const { return tensor->GetPosition(); }
        void operator=(uint8_t p) { tensor->__place(TBufHandle(), p, tensor->GetPhyAddr(), tensor->GetLength()); }
    } logicPos;
    struct Start {
        Tensor* tensor;
        operator uint32_t() const { return tensor->GetPhyAddr(); }
        void operator=(uint32_t a) { tensor->__place(TBufHandle(), tensor->GetPosition(), a, tensor->GetLength()); }
    } bufferAddr;
    struct Length {
        Tensor* tensor;
        operator uint32_t() const { return tensor->GetLength(); }
        void operator=(uint32_t n) { tensor->__place(TBufHandle(), tensor->GetPosition(), tensor->GetPhyAddr(), n); }
    } dataLen;
    operator TBuffAddr() const { return {dataLen, bufferAddr, dataLen.tensor->GetBufferHandle(), logicPos}; }
};

template <typename T, TPosition Position> inline bool PopStackBuffer(LocalTensor<T>& tensor) {
    static_assert(GetPhyType(Position) == Hardware::UB, "the stack lies in UB");
    tensor = __StackBuffer<T>();
    return true;
}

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

template <typename T> class TensorDesc {
public:
    void SetShapeAddr(uint64_t* shape) { __lengths = shape; }
    uint64_t GetDim() { return __rank; }
    uint64_t GetIndex() { return __index; }
    uint64_t GetShape(uint32_t n) { return __lengths[n]; }
    T* GetDataPtr() { return __data; }
    GlobalTensor<T> GetDataObj() {
        // The vendor's gives the size in bytes, where elements are meant.
        uint32_t size = sizeof(T);
        for (uint32_t n = 0; n < __rank; n++) size *= __lengths[n];
        GlobalTensor<T> tensor;
        tensor.SetGlobalBuffer(__data, size);
        return tensor;
    }
    uint32_t __rank = 0, __index = 0;
    uint64_t* __lengths;
    T* __data = nullptr;
};

// In words: the byte offset of the pointers, then for each tensor a header and its lengths, then
// the pointers. A header has the rank in its low half. Its high half is the count in the first,
// or else each tensor's index.
class ListTensorDesc {
public:
    ListTensorDesc() {}
    ListTensorDesc(void* list, uint32_t = ~0u, uint32_t = ~0u) { Init(list); }
    void Init(void* list, uint32_t = ~0u, uint32_t = ~0u) {
        uint64_t* words = (uint64_t*)list;
        __headers = words + 1, __pointers = words + words[0] / 8;
        uint64_t first = words[1];
        __rank = uint32_t(first), __count = first >> 32;
        if (__count == 0) __count = (*(__pointers - (__rank == 0 ? 2 : 1 + __rank)) >> 32) + 1;
    }
    uint32_t GetSize() { return __count; }
    template <typename T> T* GetDataPtr(uint32_t index) { return (T*)__pointers[index]; }
    template <typename T> void GetDesc(TensorDesc<T>& desc, uint32_t index) {
        desc.__rank = __rank, desc.__index = index, desc.__data = GetDataPtr<T>(index);
        for (uint32_t n = 0; n < __rank; n++) desc.__lengths[n] = __headers[index * (1 + __rank) + 1 + n];
    }
    uint64_t *__headers = nullptr, *__pointers = nullptr;
    uint32_t __rank = 0, __count = 0;
};
}
