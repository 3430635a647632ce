// The copies that only a5 has, in terms of the dialect's rows.
// Only for a source that names copy_\w+_align_v2|asc_copy_\w+_align|PaddingMode|\w*LoopMode\w*|\w*(?:NdDma|MultiCopy)\w*|FixpipeParams(?:Arch3510|C310)

#ifdef __FIRST_READING
// Their strides run from the start of one burst to that of the next, in bytes.
template <typename T> inline void copy_gm_to_ubuf_align_v2(__ubuf__ T* dst, const __gm__ T* src, uint8_t, uint32_t count, uint32_t bytes,
                                                           uint8_t left, uint8_t right, bool pads, uint8_t, uint64_t from, uint32_t to) {
    AscendC::__intrinsic_operand(pads || (count > 1 && to % 32), 0);
    uint32_t padded = (bytes + (left + right) * sizeof(T) + 31) / 32;
    AscendC::DataCopyPad(AscendC::__tensor_at(dst), AscendC::__tensor_at((__gm__ T*)src),
                         AscendC::DataCopyExtParams(count, bytes, count > 1 ? from - bytes : 0, count > 1 ? to / 32 - padded : 0, 0),
                         AscendC::DataCopyPadExtParams<T>(false, left, right, 0));
}
template <typename = void> inline void copy_ubuf_to_gm_align_v2(__gm__ void* dst, const __ubuf__ void* src, uint8_t, uint32_t count, uint32_t bytes,
                                                                uint8_t, uint64_t to, uint32_t from) {
    AscendC::__intrinsic_operand(count > 1 && from % 32, 0);
    AscendC::DataCopyPad(AscendC::__tensor_at((__gm__ uint8_t*)dst), AscendC::__tensor_at((__ubuf__ uint8_t*)src),
                         AscendC::DataCopyExtParams(count, bytes, count > 1 ? from / 32 - (bytes + 31) / 32 : 0, count > 1 ? to - bytes : 0, 0));
}

namespace AscendC {
enum class PaddingMode : uint8_t { Normal, Compact };
#define __PADDED(Params, Pad) \
    template <typename T, PaddingMode Mode> \
    inline void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Params& p, const Pad& pad) { \
        if constexpr (Mode == PaddingMode::Normal) DataCopyPad(dst, src, p, pad); \
        else __DataCopyCompact(dst, src, DataCopyExtParams(p.blockCount, p.blockLen, p.srcStride, 0, 0), \
                               DataCopyPadExtParams<__Word<T>>(pad.isPad, 0, 0, __register_bits(pad.paddingValue))); \
    } \
    template <typename T, PaddingMode Mode> inline void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const Params& p) { \
        if constexpr (Mode == PaddingMode::Normal) DataCopyPad(dst, src, p); \
        else __DataCopyCompact(dst, src, DataCopyExtParams(p.blockCount, p.blockLen, 0, p.dstStride, 0)); \
    }
__PADDED(DataCopyParams, DataCopyPadParams)
__PADDED(DataCopyExtParams, DataCopyPadExtParams<T>)
#undef __PADDED

enum class DataCopyMVType : uint8_t { UB_TO_OUT, OUT_TO_UB };
struct LoopModeParams {
    uint32_t loop1Size, loop2Size;
    uint64_t loop1SrcStride, loop1DstStride, loop2SrcStride, loop2DstStride;
    constexpr LoopModeParams(uint32_t inner = 0, uint32_t outer = 0, uint64_t a = 0, uint64_t b = 0, uint64_t c = 0, uint64_t d = 0)
        : loop1Size(inner), loop2Size(outer), loop1SrcStride(a), loop1DstStride(b), loop2SrcStride(c), loop2DstStride(d) {}
};
inline void SetLoopModePara(const LoopModeParams& p, DataCopyMVType way) {
    __SetLoopMode(way, {p.loop2Size, p.loop2SrcStride, p.loop2DstStride, p.loop1Size, p.loop1SrcStride, p.loop1DstStride});
}
inline void ResetLoopModePara(DataCopyMVType way) { __SetLoopMode(way, {1, 0, 0, 1, 0, 0}); }

struct NdDmaConfig {
    static constexpr uint16_t unsetPad = 0xffff;
    bool isNearestValueMode = false;
    uint16_t loopLpSize = unsetPad, loopRpSize = unsetPad;
    bool ascOptimize = false;
};
template <uint8_t Rank> struct MultiCopyLoopInfo {
    uint64_t loopSrcStride[Rank] = {};
    uint32_t loopDstStride[Rank] = {}, loopSize[Rank] = {};
    uint8_t loopLpSize[Rank] = {}, loopRpSize[Rank] = {};
};
template <typename T, uint8_t Rank> struct MultiCopyParams { MultiCopyLoopInfo<Rank> loopInfo; T constantValue; };
using MultiCopyConfig = NdDmaConfig;
template <uint8_t Rank> using NdDmaLoopInfo = MultiCopyLoopInfo<Rank>;
template <typename T, uint8_t Rank> using NdDmaParams = MultiCopyParams<T, Rank>;
constexpr NdDmaConfig kDefaultNdDmaConfig = {}, kDefaultMultiCopyConfig = {};
template <const NdDmaConfig& C, typename T, uint8_t Rank, size_t... N>
inline void __copy_axes(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const MultiCopyParams<T, Rank>& p, std::index_sequence<N...>) {
    const auto& loops = p.loopInfo;
    __DataCopyAxes<C.isNearestValueMode>(dst, src, __register_bits(p.constantValue),
        {loops.loopSize[N]..., loops.loopSrcStride[N]..., loops.loopDstStride[N]...,
         (C.loopLpSize == C.unsetPad ? loops.loopLpSize[N] : C.loopLpSize)...,
         (C.loopRpSize == C.unsetPad ? loops.loopRpSize[N] : C.loopRpSize)...});
}
template <typename T, uint8_t Rank, const NdDmaConfig& Config = kDefaultNdDmaConfig>
inline void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const MultiCopyParams<T, Rank>& p) {
    __copy_axes<Config>(dst, src, p, std::make_index_sequence<Rank>());
}
// The model's engine has no cache of its own.
inline void NdDmaDci() {}

struct __RowMatrices { uint16_t ndNum = 1, srcNdStride = 0; uint32_t dstNdStride = 0; };
struct __ColumnMatrices { uint16_t dnNum = 1, srcNzMatrixStride = 0; uint32_t dstDnMatrixStride = 0; uint16_t srcNzC0Stride = 0; };
template <CO2Layout Layout = CO2Layout::ROW_MAJOR> struct FixpipeParamsArch3510 {
    uint16_t nSize, mSize, srcStride;
    uint32_t dstStride;
    QuantMode_t quantPre = NoQuant;
    uint64_t deqScalar = 0;
    bool reluEn = false, subBlockId = false, isChannelSplit = false;
    uint8_t unitFlag = 0, dualDstCtl = 0;
    std::conditional_t<Layout == CO2Layout::COLUMN_MAJOR, __ColumnMatrices, __RowMatrices> params;
    FixpipeParamsArch3510(uint16_t n = 0, uint16_t m = 0, uint16_t from = 0, uint32_t to = 0) : nSize(n), mSize(m), srcStride(from), dstStride(to) {}
};
template <CO2Layout Layout = CO2Layout::ROW_MAJOR> using FixpipeParamsC310 = FixpipeParamsArch3510<Layout>;
template <typename T, typename U, const FixpipeConfig& Config = CFG_ROW_MAJOR, template <typename> class Tensor>
inline void Fixpipe(const Tensor<T>& dst, const LocalTensor<U>& src, const FixpipeParamsArch3510<Config.format>& p) {
    FixpipeParamsV220 older(p.nSize, p.mSize, p.srcStride, Config.format == CO2Layout::NZ ? p.dstStride * sizeof(T) / 32 : p.dstStride,
                            p.reluEn, p.quantPre, p.deqScalar, 1, 0, 0, p.unitFlag, p.isChannelSplit);
    if constexpr (Config.format == CO2Layout::COLUMN_MAJOR) older.ndNum = p.params.dnNum;
    else older.ndNum = p.params.ndNum;
    __Fixpipe(dst, src, older, Config, p.dualDstCtl, p.subBlockId);
}
}
#endif
