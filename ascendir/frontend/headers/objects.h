// The classes whose objects are values of the dialect. Their methods are generated from its rows,
// into the bases. A declaration here takes the place of the generated ones of that name.

namespace AscendC {
using TEventID = int32_t;
template <typename T> using PrimT = T;
using QuePosition = TPosition;
enum class CacheMode { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL, CACHE_MODE_LAST, CACHE_MODE_PERSISTENT };
enum class CacheRwMode { READ = 1, WRITE, RW };

template <typename T, char Operator, CMPMODE Mode> struct __Deferred;
struct ShapeInfo;
struct TBuffAddr;
template <typename Tensor> struct __AddressOf;
// A buffer's handle is a tensor of all its bytes.
using TBufHandle = LocalTensor<uint8_t>;
using TTagType = int32_t;

inline namespace __api {
template <typename T> class LocalTensor : public __local<T> {
public:
    using PrimType = T;
    LocalTensor();
    LocalTensor(TPosition position, __Number address, __Number count);
    LocalTensor operator[](int64_t offset) const;
    template <typename S, char Operator, CMPMODE Mode>
    void operator=(const __Deferred<S, Operator, Mode>& operation) const { operation.__store(*this); }
    T& operator()(int64_t index) const;
    T GetValue(int64_t index) const;
    template <typename S> void SetValue(int64_t index, const S& value) const;
    template <typename S> LocalTensor<S> ReinterpretCast() const;
    uint64_t GetPhyAddr() const;
    uint64_t GetPhyAddr(int64_t offset) const;
    uint32_t GetSize() const;
    int32_t GetPosition() const;
    void SetShapeInfo(const ShapeInfo&);
    const ShapeInfo& __shape() const;
    template <typename S = ShapeInfo> S GetShapeInfo() const { return __shape(); }

    // The translator makes it anew for each tensor.
    static __AddressOf<LocalTensor> address_;
    void __place(const TBufHandle& buffer, const uint8_t& position, uint32_t address, uint32_t bytes);
    template <typename A = TBuffAddr> void SetAddr(const std::type_identity_t<A>& a) {
        __place(a.bufferHandle, a.logicPos, a.bufferAddr, a.dataLen);
    }
    template <typename S> void SetAddr(const __AddressOf<S>& a) { *this = a.dataLen.tensor->template ReinterpretCast<T>(); }
    template <typename S> void SetAddrWithOffset(const LocalTensor<S>& other, uint32_t offset) {
        *this = other[offset].template ReinterpretCast<T>();
        this->SetSize(other.GetLength() / sizeof(T));
    }
    void SetBufferLen(uint32_t length) {
        this->SetSize(length / sizeof(T));
        // It also promises the compiler that no access goes beyond so many elements.
        if constexpr (__NPU_ARCH__ != 2201) this->__SetBound(length);
    }
    void InitBuffer(uint32_t address, uint32_t count) { __place({}, GetPosition(), address, count * sizeof(T)); }
    TBufHandle GetBufferHandle() const { return this->template __WholeBuffer<uint8_t>(); }
};

template <typename T> class GlobalTensor : public __global<T> {
public:
    using PrimType = T;
    GlobalTensor();
    GlobalTensor operator[](int64_t offset) const;
    T& operator()(int64_t index) const;
    T GetValue(int64_t index) const;
    template <typename S> void SetValue(int64_t index, const S& value) const;
    template <typename S> GlobalTensor<S> ReinterpretCast() const;
    T* GetPhyAddr() const;
    T* GetPhyAddr(int64_t offset) const;
    uint64_t GetSize() const;
    void SetShapeInfo(const ShapeInfo&);
    const ShapeInfo& __shape() const;
    template <typename S = ShapeInfo> S GetShapeInfo() const { return __shape(); }
    static T* const address_;
    void SetAddr(uint64_t offset) { *this = (*this)[offset]; }
    template <CacheRwMode = CacheRwMode::RW> void SetL2CacheHint(CacheMode);
};

class TPipe : public __pipe {
public:
    TPipe();
    template <HardEvent Event> TEventID FetchEventID();
    TEventID FetchEventID(HardEvent event);
    template <TPosition Position, typename T> LocalTensor<T> GetAbsAddr(int32_t address, int32_t count) const {
        return LocalTensor<T>(Position, address, count);
    }
};

template <TPosition Position, uint32_t Buffers = 4> class TBufPool : public __tbuf_pool {
public:
    static constexpr TPosition poolPos = Position;
    TBufPool();
};

template <TPosition Source, TPosition Destination, int32_t Depth, auto Mask = 0>
class TQueBind : public __queue {
public:
    TQueBind();
    void FreeBuffer(const TBufHandle& buffer) { this->FreeTensor(buffer); }
    template <typename A = TBuffAddr> A GetBufferAddr(const TBufHandle& buffer) {
        return {buffer.GetLength(), uint32_t(buffer.GetPhyAddr()), buffer,
                uint8_t(Destination == TPosition::GM ? Source : Destination)};
    }
};

// A queue binds its position to the one that its data comes from or goes to.
constexpr bool __is_output(TPosition p) { return p == TPosition::VECOUT || p == TPosition::CO2; }
template <TPosition Position, int32_t Depth, auto Mask = 0>
class TQue : public TQueBind<__is_output(Position) ? Position : TPosition::GM,
                             __is_output(Position) ? TPosition::GM : Position, Depth, Mask> {
public:
    TQue();
};

template <TPosition Position = TPosition::VECCALC> class TBuf : public __tbuf {
public:
    TBuf();
    // It has a queue's methods too, and they order nothing.
    template <typename T> LocalTensor<T> AllocTensor() { return this->template Get<T>(); }
    template <typename T> LocalTensor<T> DeQue() { return this->template Get<T>(); }
    template <typename T> void EnQue(const LocalTensor<T>&) {}
    template <typename T> void FreeTensor(const LocalTensor<T>&) {}
    template <typename A = TBuffAddr> A GetBufferAddr(const TBufHandle& buffer) {
        return {buffer.GetLength(), uint32_t(buffer.GetPhyAddr()), buffer, uint8_t(Position)};
    }
};

template <Hardware Memory = Hardware::UB> class LocalMemAllocator : public __allocator {
public:
    LocalMemAllocator();
    template <TPosition Position, typename T, uint32_t Count> LocalTensor<T> Alloc();
    template <TPosition Position, typename T> LocalTensor<T> Alloc(__Number count);
    template <typename T, uint32_t Count> LocalTensor<T> Alloc();
    template <typename T> LocalTensor<T> Alloc(__Number count);
};
}
}

AscendC::TPipe* GetTPipePtr();
namespace AscendC { using ::GetTPipePtr; }
