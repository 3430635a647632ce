// Quantization to `int8_t`, and the ways back.
// Only for a source that names Ascend(?:Anti|De)?[qQ]uant\w*|DequantParams|DeQuantMode|AntiQuantShapeInfo

namespace AscendC {
#ifdef __FIRST_READING
struct AscendQuantConfig { uint32_t calcCount = 0, offsetCount = 0, scaleCount = 0, workLocalSize = 0; };
constexpr AscendQuantConfig ASCEND_QUANT_DEFAULT_CFG = {};
enum class DeQuantMode : uint8_t { DEQUANT_WITH_SINGLE_ROW, DEQUANT_WITH_MULTI_ROW };
struct DequantParams { uint32_t m, n, calCount; };
struct AntiQuantShapeInfo { uint32_t offsetHeight{}, offsetWidth{}, scaleHeight{}, scaleWidth{}; };

// A single row may stand for several that lie end to end.
template <typename T, DeQuantMode mode> DequantParams __dequant_rows(DequantParams p)
{
    if (mode == DeQuantMode::DEQUANT_WITH_SINGLE_ROW && p.m == 1 && p.calCount % (32 / sizeof(T)) == 0 &&
        p.n % p.calCount == 0) {
        return {p.n / p.calCount, p.calCount, p.calCount};
    }
    return p;
}
#define __QUANT template <typename T, bool isReuseSource = false, \
                          const AscendQuantConfig& config = ASCEND_QUANT_DEFAULT_CFG> \
    void AscendQuant(const LocalTensor<int8_t>& dst, const LocalTensor<T>& src, __TMP
#define __DEQUANT template <typename T, typename S, DeQuantMode mode = DeQuantMode::DEQUANT_WITH_SINGLE_ROW> \
    void AscendDequant(const LocalTensor<T>& dst, const LocalTensor<int32_t>& src,
#define __ANTIQUANT template <typename S, typename T, bool isTranspose> \
    void AscendAntiQuant(const LocalTensor<T>& dst, const LocalTensor<S>& src,

template <const AscendQuantConfig& config, typename T, typename Offset, typename... Tmp>
void __quant_channels(const LocalTensor<int8_t>& dst, const LocalTensor<T>& src, const LocalTensor<T>& scale,
                      const Offset& offset, uint32_t cols, uint32_t count, const Tmp&... tmp)
{
    if constexpr (config.scaleCount != 0 && config.calcCount != 0) {
        cols = config.scaleCount;
        count = config.calcCount;
    }
    __AscendQuant(dst, src, scale, offset, count / cols, cols, tmp...);
}

template <const AscendQuantConfig& config> uint32_t __quant_count(uint32_t count)
{
    return config.workLocalSize != 0 && config.calcCount != 0 ? config.calcCount : count;
}

template <typename T, typename S, typename... Tmp>
void __dequant_count(const LocalTensor<T>& dst, const LocalTensor<int32_t>& src, const LocalTensor<S>& scale,
                     uint32_t count, const Tmp&... tmp)
{
    uint32_t cols = scale.GetSize(), rows = count / cols, rest = count % cols;
    __AscendDequant(dst, src, scale, rows, cols, cols, tmp...);
    if (rest != 0) {
        __AscendDequant(dst[rows * AlignUp(cols, 32 / sizeof(T))], src[rows * cols], scale, 1, rest, rest, tmp...);
    }
}
#endif

__QUANT float scale, float offset, uint32_t count)
{
    __AscendQuant(dst, src, scale, offset, 1, __quant_count<config>(count) __AND_TMP);
}
__QUANT float scale, float offset)
{
    __AscendQuant(dst, src, scale, offset, 1, __quant_count<config>(src.GetSize()) __AND_TMP);
}
__QUANT const LocalTensor<T>& scale, T offset, uint32_t cols, uint32_t count)
{
    __quant_channels<config>(dst, src, scale, offset, cols, count __AND_TMP);
}
__QUANT const LocalTensor<T>& scale, T offset)
{
    __quant_channels<config>(dst, src, scale, offset, scale.GetSize(), src.GetSize() __AND_TMP);
}
__QUANT const LocalTensor<T>& scale, const LocalTensor<T>& offset, uint32_t cols, uint32_t, uint32_t count)
{
    __quant_channels<config>(dst, src, scale, offset, cols, count __AND_TMP);
}
__QUANT const LocalTensor<T>& scale, const LocalTensor<T>& offset)
{
    __quant_channels<config>(dst, src, scale, offset, scale.GetSize(), src.GetSize() __AND_TMP);
}

__DEQUANT const LocalTensor<S>& scale, __TMP DequantParams params)
{
    DequantParams p = __dequant_rows<T, mode>(params);
    __AscendDequant(dst, src, scale, p.m, p.n, p.calCount __AND_TMP);
}
__DEQUANT S scale, __TMP DequantParams params)
{
    DequantParams p = __dequant_rows<T, mode>(params);
    __AscendDequant(dst, src, scale, p.m, p.n, p.calCount __AND_TMP);
}
__DEQUANT const LocalTensor<S>& scale, __TMP uint32_t count)
{
    __dequant_count(dst, src, scale, count __AND_TMP);
}
#ifdef __FIRST_READING
__DEQUANT const LocalTensor<S>& scale) { __dequant_count(dst, src, scale, src.GetSize()); }
__DEQUANT const LocalTensor<S>& scale, const LocalTensor<uint8_t>& tmp)
{
    __dequant_count(dst, src, scale, src.GetSize(), tmp);
}
#endif

__ANTIQUANT const LocalTensor<T>& offset, const LocalTensor<T>& scale, __TMP uint32_t k,
            const AntiQuantShapeInfo& = {})
{
    __AscendAntiQuant<isTranspose>(dst, src, offset, scale, k, src.GetSize() / k __AND_TMP);
}
__ANTIQUANT T offset, T scale, __TMP uint32_t, const AntiQuantShapeInfo& = {})
{
    __AscendAntiQuant<false>(dst, src, offset, scale, 1, src.GetSize() __AND_TMP);
}
#ifndef __FIRST_READING
__ANTIQUANT T scale, __TMP uint32_t, const AntiQuantShapeInfo& = {})
{
    __AscendAntiQuant<false>(dst, src, 0.0f, scale, 1, src.GetSize(), tmp);
}
// It scales by groups, which is not modelled.
__ANTIQUANT const LocalTensor<T>& scale, __TMP uint32_t k, const AntiQuantShapeInfo& = {});
#endif
}
