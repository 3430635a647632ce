// Softmax, its flash forms and its gradient.
// Only for a source that names (?:Simple|Log|Adjust)?Soft[mM]ax(?!Tiling\b)\w*|SOFTMAX_\w+|\w+_NUM_PER_BLK|\w*Last\w*ND

namespace AscendC {
#ifdef __FIRST_READING
enum class SoftmaxMode { SOFTMAX_NORMAL, SOFTMAX_OUTPUT_WITHOUT_BRC };
struct SoftmaxConfig {
    constexpr SoftmaxConfig(bool checks, uint32_t m = 0, uint32_t k = 0,
                            SoftmaxMode output = SoftmaxMode::SOFTMAX_NORMAL)
        : isCheckTiling(checks), oriSrcM(m), oriSrcK(k), mode(output) {}
    bool isCheckTiling;
    uint32_t oriSrcM, oriSrcK;
    SoftmaxMode mode;
};
constexpr SoftmaxConfig SOFTMAX_DEFAULT_CFG = {true};
struct SoftMaxShapeInfo { uint32_t srcM{}, srcK{}, oriSrcM{}, oriSrcK{}; };
struct SoftMaxParams {
    uint32_t srcM{}, srcK{}, oriSrcM{}, oriSrcK{}, loopCnt{1}, splitMeanCnt{8};
    float alpha{0.9375};
};
constexpr uint8_t SOFTMAX_BASIC_TILE_NUM = 8;
constexpr uint32_t SOFTMAX_SHAPE_NZ_BASIC_COUNT = 16, SCALAR_STACK_DEPTH = 8;
constexpr uint32_t FLOAT_NUM_PER_BLK = 8, HALF_NUM_PER_BLK = 16;
struct LastAxisShapeND { uint32_t m, k; };
struct ReduceLastND { uint32_t originalSrcM, originalSrcK, srcM, srcK, dstM, dstK; };
struct BroadCastLastND { uint32_t dstM, dstK, srcM, srcK; };

// The rows that fit in `floats` of scratch. Basic blocks divide the matrix, in under 256 repeats.
constexpr uint32_t __softmax_fit(uint32_t floats, uint32_t m, uint32_t k, uint32_t bytes,
                                 uint32_t perBlock, bool isBasicBlock)
{
    uint32_t rows = floats / (perBlock + 64 + (bytes == 2 ? k : 0));
    rows = rows < m ? rows : m;
    if (isBasicBlock && rows > 8 && m % 8 == 0) {
        rows -= rows % 8;
        while (m % rows != 0) rows -= 8;
        while (rows * k >= 64 * 256) rows /= 2;
    }
    return rows;
}

constexpr SoftMaxTiling __softmax_tiling(uint32_t m, uint32_t k, uint32_t rows, uint32_t fit,
                                         uint32_t multiple, uint32_t perBlock)
{
    uint32_t step = fit >= rows ? rows : fit > multiple ? fit - fit % multiple : fit;
    uint32_t tail = rows % step;
    return {m, k, m * k, m, perBlock, m * perBlock, step, k, step * k, step, perBlock,
            step * perBlock, rows / step, tail, tail * k, tail * perBlock};
}

inline bool SoftMaxTilingFunc(uint32_t floats, const SoftMaxShapeInfo& shape, SoftMaxTiling& tiling,
                              uint32_t bytes, uint32_t sumBytes, bool isBasicBlock = false,
                              bool isDataFormatNZ = false)
{
    uint32_t m = shape.srcM, k = shape.srcK, perBlock = 32 / sumBytes;
    uint32_t fit = isDataFormatNZ ? floats / (16 + k)
                                  : __softmax_fit(floats, m, k, bytes, perBlock, isBasicBlock);
    tiling = __softmax_tiling(m, k, shape.oriSrcM, fit, 8, perBlock);
    return true;
}

constexpr SoftMaxTiling SoftMaxFlashV2TilingFuncImpl(
    uint32_t m, uint32_t k, uint32_t bytes, uint32_t sumBytes, uint32_t floats,
    bool isUpdate = false, bool isBasicBlock = false, bool isDataFormatNZ = false,
    bool isFlashOutputBrc = false)
{
    uint32_t perBlock = 32 / sumBytes;
    uint32_t fit = isDataFormatNZ ? floats / (48 + k)
        : isBasicBlock && k % 64 == 0 && m % 8 == 0 ? __softmax_fit(floats, m, k, bytes, perBlock, true)
        : floats / (perBlock + 64 + (bytes == 2 ? perBlock + k : 0));
    return __softmax_tiling(m, k, m, fit, isFlashOutputBrc && bytes == 2 ? 16 : 8, perBlock);
}

constexpr SoftMaxTiling SoftMaxFlashV2TilingFunc(
    const SoftMaxShapeInfo& shape, uint32_t bytes, uint32_t sumBytes, uint32_t scratchBytes,
    bool isUpdate = false, bool isBasicBlock = false, bool isDataFormatNZ = false,
    bool isFlashOutputBrc = false)
{
    return SoftMaxFlashV2TilingFuncImpl(shape.srcM, shape.srcK, bytes, sumBytes, scratchBytes / 4,
                                        isUpdate, isBasicBlock, isDataFormatNZ, isFlashOutputBrc);
}

bool __is_known(uint32_t);

inline uint32_t __leading(const uint32_t* lengths, int count)
{
    return count <= 0 ? 1 : lengths[count - 1] * __leading(lengths, count - 1);
}

// An empty shape stands for the tensor's own. One that is empty only at some launches is a fault.
template <typename T>
SoftMaxShapeInfo __softmax_shape(const LocalTensor<T>& src, const SoftMaxShapeInfo& given)
{
    if (!(__is_known(given.srcM) && given.srcM == 0) && !(__is_known(given.srcK) && given.srcK == 0)) {
        return given;
    }
    ShapeInfo own = src.GetShapeInfo();
    return {__leading(own.shape, own.shapeDim - 1), own.shape[own.shapeDim - 1],
            __leading(own.originalShape, own.originalShapeDim - 1),
            own.originalShape[own.originalShapeDim - 1]};
}

// A tiling for another shape is set aside. Some calls then leave out the rows that only pad.
template <bool skipsPadding, typename T>
__SoftmaxLayout __softmax_layout(const LocalTensor<T>& src, const SoftMaxTiling& tiling,
                                 const SoftMaxShapeInfo& given, uint32_t cols = 0)
{
    SoftMaxShapeInfo s = __softmax_shape(src, given);
    bool fits = s.srcM == tiling.srcM && s.srcK == tiling.srcK;
    return {skipsPadding && !fits ? s.oriSrcM : s.srcM, cols != 0 ? cols : s.oriSrcK, s.srcM, s.srcK,
            fits ? tiling.splitM : 0};
}

// A shape in the configuration takes the place of `isBasicBlock`.
constexpr uint32_t __softmax_cols(const SoftmaxConfig& c) { return c.oriSrcM != 0 ? c.oriSrcK : 0; }
constexpr bool __softmax_is_basic(const SoftmaxConfig& c, bool isBasicBlock)
{
    return __softmax_cols(c) == 0 ? isBasicBlock
                                  : c.oriSrcK % 64 == 0 && c.oriSrcK < 2048 && c.oriSrcM % 8 == 0;
}

template <typename T, typename U, bool isDataFormatNZ = false, uint8_t stepSizeMode = 0>
bool AdjustSoftMaxRes(const LocalTensor<T>& result, const LocalTensor<U>& max, uint32_t from,
                      std::enable_if_t<true, T> to, const SoftMaxShapeInfo& shape)
{
    return __AdjustSoftMaxRes<isDataFormatNZ, stepSizeMode>(result, max, from, to, shape.srcM, shape.srcK);
}
#else
template <typename T, bool isReuseSource = false, bool isDataFormatNZ = false>
void LogSoftMax(const LocalTensor<T>& dst, const LocalTensor<T>& sum, const LocalTensor<T>& max,
                const LocalTensor<T>& src, __TMP const LogSoftMaxTiling&,
                const SoftMaxShapeInfo& shape = {})
{
    __LogSoftMax<false, isDataFormatNZ>(dst, sum, max, src, __softmax_layout<true>(src, {}, shape), tmp);
}
#endif

// `D` is the type of the data, and `S` that of the sums. `T` only has to be accepted.
template <typename T = void, bool isReuseSource = false, bool isBasicBlock = false,
          bool isDataFormatNZ = false, const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG,
          typename D, typename S>
void SoftMax(const LocalTensor<D>& dst, const LocalTensor<S>& sum, const LocalTensor<S>& max,
             const LocalTensor<D>& src, __TMP const SoftMaxTiling& tiling,
             const SoftMaxShapeInfo& shape = {})
{
    constexpr bool isBasic = !isDataFormatNZ && __softmax_is_basic(config, isBasicBlock);
    constexpr uint32_t cols = isDataFormatNZ ? 0 : __softmax_cols(config);
    __SoftMax<isBasic, isDataFormatNZ>(
        dst, sum, max, src, __softmax_layout<true>(src, tiling, shape, cols) __AND_TMP);
}

template <typename T, bool isReuseSource = false, bool isBasicBlock = false,
          const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG>
void SoftMax(const LocalTensor<T>& dst, const LocalTensor<T>& src, __TMP const SoftMaxTiling& tiling,
             const SoftMaxShapeInfo& shape = {})
{
    constexpr uint32_t cols = __softmax_cols(config);
    __SoftMax<isReuseSource>(dst, src, __softmax_layout<true>(src, tiling, shape, cols) __AND_TMP);
}

template <typename T = void, bool isReuseSource = false, bool isBasicBlock = false,
          bool isDataFormatNZ = false, const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG,
          typename D, typename S>
void SimpleSoftMax(const LocalTensor<D>& dst, const LocalTensor<S>& sum, const LocalTensor<S>& max,
                   const LocalTensor<D>& src, __TMP const SoftMaxTiling& tiling,
                   const SoftMaxShapeInfo& shape = {})
{
    __SimpleSoftMax<isBasicBlock, isDataFormatNZ>(
        dst, sum, max, src, __softmax_layout<sizeof(D) == 2>(src, tiling, shape) __AND_TMP);
}

template <typename T = void, bool isReuseSource = false, bool isBasicBlock = false, typename D,
          typename S>
void SoftmaxFlash(const LocalTensor<D>& dst, const LocalTensor<S>& sum, const LocalTensor<S>& max,
                  const LocalTensor<D>& src, const LocalTensor<D>& expMax,
                  const LocalTensor<S>& inSum, const LocalTensor<S>& inMax,
                  __TMP const SoftMaxTiling& tiling, bool isUpdate = false,
                  const SoftMaxShapeInfo& shape = {})
{
    __SoftmaxLayout layout = __softmax_layout<false>(src, tiling, shape);
    if (!isUpdate) {
        __SoftMax<false, false>(dst, sum, max, src, layout __AND_TMP);
    } else if constexpr (sizeof(S) == 2) {
        // This form takes the free UB, even if it is given a tmp.
        __SoftmaxFlash<isBasicBlock>(dst, sum, max, src, expMax, inSum, inMax, layout);
    } else {
        __SoftmaxFlash<isBasicBlock>(dst, sum, max, src, expMax, inSum, inMax, layout __AND_TMP);
    }
}

template <typename T = void, bool isUpdate = false, bool isReuseSource = false,
          bool isBasicBlock = false, bool isDataFormatNZ = false,
          const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG, typename D, typename S>
void SoftmaxFlashV2(const LocalTensor<D>& dst, const LocalTensor<S>& sum, const LocalTensor<S>& max,
                    const LocalTensor<D>& src, const LocalTensor<D>& expMax,
                    const LocalTensor<S>& inSum, const LocalTensor<S>& inMax,
                    __TMP const SoftMaxTiling& tiling, const SoftMaxShapeInfo& shape = {})
{
    constexpr bool isNz = isDataFormatNZ;
    constexpr bool isDense = !isNz && config.mode == SoftmaxMode::SOFTMAX_OUTPUT_WITHOUT_BRC;
    constexpr bool isBasic = !isNz && (isDense ? isBasicBlock : __softmax_is_basic(config, isBasicBlock));
    constexpr uint32_t cols = isNz || isDense ? 0 : __softmax_cols(config);
    __SoftmaxLayout layout = {tiling.srcM, cols, tiling.srcM, tiling.srcK, tiling.splitM};
    if constexpr (isNz || config.isCheckTiling) {
        layout = __softmax_layout<false>(src, tiling, shape, cols);
    } else if constexpr (!isBasic && cols == 0) {
        layout.cols = __softmax_shape(src, shape).oriSrcK;
    }
    if constexpr (isNz) {
        layout.rowsAtATime = 0;
#ifndef __FIRST_READING
        if (tmp.GetSize() / 4 < 48 + layout.width) {
            return SoftmaxFlashV2<T, isUpdate, false, false, true>(
                dst, sum, max, src, expMax, inSum, inMax, tiling, shape);
        }
#endif
    }
    if constexpr (isUpdate) {
        __SoftmaxFlashV2<isBasic, isNz, isDense>(dst, sum, max, src, expMax, inSum, inMax, layout __AND_TMP);
    } else {
        __SoftmaxFlashV2<isBasic, isNz, isDense>(dst, sum, max, src, layout __AND_TMP);
    }
}

template <typename T, bool isUpdate = false, bool isReuseSource = false, bool isBasicBlock = false,
          bool isDataFormatNZ = false, const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG>
void SoftmaxFlashV2(const LocalTensor<T>& dst, const LocalTensor<T>& ownMax, const LocalTensor<T>& sum,
                    const LocalTensor<T>& max, const LocalTensor<T>& src, const LocalTensor<T>& expMax,
                    const LocalTensor<T>& inSum, const LocalTensor<T>& inMax,
                    __TMP const SoftMaxTiling& tiling, const SoftMaxShapeInfo& shape = {})
{
    // In the other mode the vendor's function does nothing.
    if constexpr (config.mode == SoftmaxMode::SOFTMAX_OUTPUT_WITHOUT_BRC) {
        __SoftmaxLayout layout = {tiling.srcM, shape.oriSrcK, tiling.srcM, tiling.srcK, tiling.splitM};
        if constexpr (isUpdate) {
            __SoftmaxFlashV2<isBasicBlock, false, true>(
                dst, sum, max, src, expMax, inSum, inMax, ownMax, layout __AND_TMP);
        } else {
            __SoftmaxFlashV2<isBasicBlock, false, true>(dst, sum, max, src, layout __AND_TMP);
        }
    }
}

template <typename T, typename U, bool isUpdate = false, bool isReuseSource = false,
          bool isBasicBlock = false, bool isDataFormatNZ = false,
          const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG>
void SoftmaxFlashV3(const LocalTensor<T>& dst, const LocalTensor<U>& mean, const LocalTensor<U>& sum,
                    const LocalTensor<U>& max, const LocalTensor<T>& src, const LocalTensor<T>& expMax,
                    const LocalTensor<U>& inMean, const LocalTensor<U>& inSum, const LocalTensor<U>& inMax,
                    __TMP const SoftMaxTiling& tiling, const SoftMaxParams& p)
{
    uint32_t cols = __softmax_shape(src, {p.srcM, p.srcK, p.oriSrcM, p.oriSrcK}).oriSrcK;
    __SoftmaxLayout layout = {tiling.srcM, cols, tiling.srcM, tiling.srcK, tiling.splitM};
    __SoftmaxFlashV3<isUpdate>(dst, sum, max, src, expMax, inSum, inMax, mean, inMean, p.alpha,
                               p.loopCnt, p.splitMeanCnt, layout __AND_TMP);
}

template <typename T, bool isBasicBlock = false, bool isDataFormatNZ = false>
void SoftmaxGradFront(const LocalTensor<T>& dst, const LocalTensor<T>& grad, const LocalTensor<T>& src,
                      __TMP const SoftMaxTiling& tiling, const SoftMaxShapeInfo& shape = {})
{
    __SoftmaxGradFront<isBasicBlock, isDataFormatNZ>(
        dst, grad, src, __softmax_layout<false>(src, tiling, shape) __AND_TMP);
}

template <typename T, bool isReuseSource = false, bool isDataFormatNZ = false>
void SoftmaxGrad(const LocalTensor<T>& dst, const LocalTensor<T>& grad, const LocalTensor<T>& src,
                 __TMP const SoftMaxTiling& tiling, bool isFront = false,
                 const SoftMaxShapeInfo& shape = {})
{
    __SoftmaxLayout layout = __softmax_layout<false>(src, tiling, shape);
    if (isFront) {
        __SoftmaxGradFront<false, isDataFormatNZ>(dst, grad, src, layout __AND_TMP);
    } else {
        __SoftmaxGrad<false, isDataFormatNZ>(dst, grad, src, layout __AND_TMP);
    }
}
}
