// The helpers that the toolkit offers to the operators of its own repositories.
// The macros for logs are in `generated.h`.

#define OP_CHECK_IF(condition, log, leave) do { if (condition) { log; leave; } } while (0)
#define OP_CHECK_NULL_WITH_CONTEXT(context, pointer) \
    OP_CHECK_IF((pointer) == nullptr, __host::complain("\"" #pointer " is null\""), return ge::GRAPH_FAILED)
#define ASCENDC_EXTERN_C

namespace Ops::Base {
template <typename T> constexpr T FloorDiv(T x, T y) { return y ? x / y : x; }
template <typename T> constexpr T CeilDiv(T x, T y) { return y ? x / y + (x % y != 0 && (x < 0) == (y < 0)) : x; }
template <typename T> constexpr T FloorAlign(T x, T step) { return step ? x / step * step : 0; }
template <typename T> constexpr T CeilAlign(T x, T step) { return CeilDiv(x, step) * step; }
template <typename T> bool IsFloatEqual(T a, T b) { return a == b || fabs(a - b) <= std::numeric_limits<T>::epsilon(); }

struct fp16_t {
    uint16_t val = 0;
    fp16_t() {}
    template <typename T> fp16_t(T number) { if constexpr (std::is_same_v<T, uint16_t>) val = number; else *(half*)&val = number; }
    float toFloat() const { return *(const half*)&val; }
    operator float() const { return toFloat(); }
};
struct bfloat16 {
    uint16_t value = 0;
    bfloat16() {}
    bfloat16(float number) { uint32_t bits = *(uint32_t*)&number; value = number != number ? 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16; }
    operator float() const { uint32_t bits = uint32_t(value) << 16; return *(float*)&bits; }
};

inline std::string ToString(ge::DataType type) { return ge::TypeUtils::DataTypeToSerialString(type); }
inline std::string ToString(ge::Format format) { return ge::TypeUtils::FormatToSerialString(format); }
inline std::string ToString(const gert::Shape& shape) {
    std::string text;
    for (size_t n = 0; n < shape.GetDimNum(); n++) text += (n ? ", " : "") + std::to_string(shape[n]);
    return "[" + text + "]";
}

inline platform_ascendc::PlatformAscendC __platform() { return platform_ascendc::PlatformAscendC(nullptr); }
inline uint32_t GetAivCoreNum(const void*) { return __platform().GetCoreNumAiv(); }
inline uint32_t GetAicCoreNum(const void*) { return __platform().GetCoreNumAic(); }
inline uint32_t GetUbSize(const void*) { uint64_t size; return __platform().GetCoreMemSize(platform_ascendc::CoreMemType::UB, size), size; }
inline uint32_t GetWorkspaceSize(const void*) { return __platform().GetLibApiWorkSpaceSize(); }
inline uint32_t GetUbBlockSize(const void*) { return 32; }
inline uint32_t GetVRegSize(const void*) { return 256; }
inline uint32_t GetCacheLineSize(const void*) { return 256; }
inline uint32_t GetSectorCacheLineSize(const void*) { return 128; }
inline uint32_t GetNddmaDcacheSize(const void*) { return 8 << 10; }
inline uint32_t GetSimtMaxThreadNum(const void*) { return 2048; }
inline uint32_t GetSimtMaxDCacheSize(const void*) { return 128 << 10; }
inline bool IsRegbaseSocVersion(const void*) { return __platform().GetCurNpuArch() == NpuArch::DAV_3510; }

inline const gert::Shape& EnsureNotScalar(const gert::Shape& shape) { static const gert::Shape one = {1}; return shape.IsScalar() ? one : shape; }
inline bool IsUnknownRank(const gert::Shape& shape) { return shape == gert::Shape({ge::UNKNOWN_DIM_NUM}); }
inline bool IsUnknownShape(const gert::Shape& shape) { return std::count(shape.__dims, shape.__dims + shape.__rank, ge::UNKNOWN_DIM); }
inline void SetUnknownRank(gert::Shape& shape) { shape = {ge::UNKNOWN_DIM_NUM}; }
inline void SetUnknownShape(int64_t rank, gert::Shape& shape) { for (shape = {}; rank > 0; rank--) shape.AppendDim(ge::UNKNOWN_DIM); }

inline bool __element(const gert::Tensor* tensor, size_t n, int64_t& value) {
    if (!tensor || !tensor->GetAddr()) return false;
    switch (tensor->GetDataType()) {
    case ge::DT_INT32: return value = tensor->GetData<int32_t>()[n], true;
    case ge::DT_UINT32: return value = tensor->GetData<uint32_t>()[n], true;
    case ge::DT_INT64: case ge::DT_UINT64: return value = tensor->GetData<int64_t>()[n], true;
    default: return false;
    }
}
template <typename T> bool GetConstInt(const gert::ExtendedKernelContext* context, int64_t input, T& value) {
    int64_t wide;
    return __element(context->GetInputTensor(input), 0, wide) && (value = T(wide), true);
}
inline bool GetConstIntToShape(const gert::ExtendedKernelContext* context, int64_t input, gert::Shape& shape) {
    const gert::Tensor* tensor = context->GetInputTensor(input);
    shape = {};
    for (int64_t n = 0, length; tensor && n < tensor->GetShapeSize(); n++) {
        if (!__element(tensor, n, length)) return false;
        shape.AppendDim(length);
    }
    return tensor;
}

inline bool BroadcastShape(const gert::Shape* a, const gert::Shape* b, gert::Shape* result) {
    gert::Shape both;
    for (size_t back = std::max(a->__rank, b->__rank); back > 0; back--) {
        int64_t x = back > a->__rank ? 1 : (*a)[a->__rank - back], y = back > b->__rank ? 1 : (*b)[b->__rank - back];
        if (x != y && x != 1 && y != 1) return false;
        both.AppendDim(x == 1 ? y : x);
    }
    return *result = both, true;
}
inline ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context, size_t inputs) {
    gert::Shape* result = context->GetOutputShape(0);
    *result = {};
    for (size_t n = 0; n < inputs; n++)
        if (!context->GetInputShape(n) || !BroadcastShape(result, context->GetInputShape(n), result)) return ge::GRAPH_FAILED;
    return ge::GRAPH_SUCCESS;
}
inline ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context) { return InferShape4Broadcast(context, 2); }
inline ge::graphStatus InferShape4Elewise(gert::InferShapeContext* context) { return InferShape4Broadcast(context, 1); }

struct AiCoreParams { uint64_t ubSize = 0, numBlocks = 0, aicNum = 0, l1Size = 0, l0aSize = 0, l0bSize = 0, l0cSize = 0; };
struct CompileInfoCommon {
    uint32_t aivNum, aicNum;
    uint64_t ubSize, l1Size, l0aSize, l0bSize, l0cSize, l2CacheSize;
    int64_t coreNum;
    int32_t socVersion;
    uint32_t rsvd;
};
class TilingBaseClass {
public:
    explicit TilingBaseClass(gert::TilingContext* context) : context_(context) {}
    virtual ~TilingBaseClass() = default;
    ge::graphStatus DoTiling() {
        ge::graphStatus status;
        bool failed = (status = GetShapeAttrsInfo()) || (status = GetPlatformInfo()) || (status = IsCapable() ? 0 : ge::GRAPH_PARAM_INVALID) ||
                      (status = DoOpTiling()) || (status = DoLibApiTiling()) || (status = GetWorkspaceSize()) || (status = PostTiling());
        return failed ? status : context_->SetTilingKey(GetTilingKey());
    }
    virtual void Reset(gert::TilingContext* context) { context_ = context; }
protected:
    virtual bool IsCapable() = 0;
    virtual ge::graphStatus GetPlatformInfo() = 0, GetShapeAttrsInfo() = 0, DoOpTiling() = 0, DoLibApiTiling() = 0;
    virtual ge::graphStatus GetWorkspaceSize() = 0, PostTiling() = 0;
    virtual uint64_t GetTilingKey() const = 0;
    virtual void DumpTilingInfo() {}
    static uint32_t CalcTschBlockDim(uint32_t slices, uint32_t cubes, uint32_t vectors) { return cubes && vectors >= cubes ? CeilDiv(slices, vectors / cubes) : slices; }
    gert::TilingContext* context_;
    std::unique_ptr<platform_ascendc::PlatformAscendC> ascendcPlatform_;
    uint32_t blockDim_ = 0;
    uint64_t workspaceSize_ = 0, tilingKey_ = 0;
    AiCoreParams aicoreParams_;
};
}

namespace AscendC {
constexpr uint32_t ONE_BLK_SIZE = 32, BLOCK_CUBE = 16;
}
