// Sums along rows, and the largest elements of each.
// Only for a source that names (?:Sum|Mean)(?:Params)?|\w*CumSum\w*|TopK(?:Info|Mode)?

namespace AscendC {
#ifdef __FIRST_READING
struct SumParams { uint32_t outter = 1, inner, n; };
struct MeanParams { uint32_t outter = 1, inner, n; };
struct TopKInfo { int32_t outter = 1, inner, n; };
enum class TopKMode { TOPK_NORMAL, TOPK_NSMALL };
enum class CumSumAlgorithm { CUMSUM_ALGORITHM_LINEBYLINE, CUMSUM_ALGORITHM_SKLANSKY };
struct CumSumConfig {
    bool isLastAxis = true, isReuseSource = false, outputLastRow = false;
    CumSumAlgorithm algorithm = CumSumAlgorithm::CUMSUM_ALGORITHM_LINEBYLINE;
};
struct CumSumInfo { uint32_t outter{}, inner{}; };
constexpr CumSumConfig defaultCumSumConfig = {true, false, true};
#endif

template <typename T, int32_t reduceDim = -1, bool isReuseSource = false, bool isBasicBlock = false>
void Sum(const LocalTensor<T>& dst, const LocalTensor<T>& src, __TMP const SumParams& p)
{
    __Sum(dst, src, p.outter, p.n, p.inner __AND_TMP);
}

template <typename T, typename Total = T, bool isReuseSource = false, bool isBasicBlock = false,
          int32_t reduceDim = -1>
void Mean(const LocalTensor<T>& dst, const LocalTensor<T>& src, __TMP const MeanParams& p)
{
    __Mean<(sizeof(Total) > sizeof(T))>(dst, src, p.outter, p.n, p.inner __AND_TMP);
}

template <typename T, const CumSumConfig& config = defaultCumSumConfig>
void CumSum(const LocalTensor<T>& dst, const LocalTensor<T>& lastRow, const LocalTensor<T>& src,
            __TMP const CumSumInfo& info)
{
    __CumSum<config.isLastAxis, config.outputLastRow>(dst, lastRow, src, info.outter, info.inner __AND_TMP);
}

template <typename T, bool isInitIndex = false, bool isHasfinish = false, bool isReuseSrc = false,
          TopKMode mode = TopKMode::TOPK_NORMAL>
void TopK(const LocalTensor<T>& dst, const LocalTensor<int32_t>& dstIndex, const LocalTensor<T>& src,
          const LocalTensor<int32_t>& srcIndex, const LocalTensor<bool>& finish, __TMP int32_t k,
          const TopkTiling&, const TopKInfo& info, bool isLargest = true)
{
    __TopK<isInitIndex, isHasfinish, mode == TopKMode::TOPK_NSMALL>(
        dst, dstIndex, src, srcIndex, finish, k, info.outter, info.n, info.inner, isLargest __AND_TMP);
}
}
