// The shapes and addresses of tensors, and the settings of queues.

#define K_MAX_SHAPE_DIM 8

// A pool of the author's own may be declared. To hand out a buffer it needs a handle, which is refused.
AscendC::TBufHandle __handle_of_own_pool();
#define EXTERN_IMPL_BUFPOOL(Pool, position, buffers) \
public: \
    static constexpr AscendC::TPosition poolPos = position; \
    inline void Init() { __address = 0, __buffers = 0; } \
    inline void Reset() { Init(); } \
    inline AscendC::TBufHandle GetBufHandle(uint8_t) { return __handle_of_own_pool(); } \
    inline uint32_t GetCurAddr() { return __address; } \
    inline void SetCurAddr(uint32_t address) { __address = address; } \
    inline uint8_t GetCurBufSize() { return __buffers; } \
    inline void SetCurBufSize(uint8_t count) { __buffers = count; } \
    uint32_t __address; \
    uint8_t __buffers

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
}
