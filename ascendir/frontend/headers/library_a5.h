// The library calls that only a5 has.
// Only for a source that names Truncate|BroadcastTiling|Clamp|Rint|IsNan|IsInf|Sort(?:Config|Type)

namespace AscendC {
#ifdef __FIRST_READING
#define __CONFIG(Name, NAME) struct Name##Config { bool isReuseSource; }; constexpr Name##Config DEFAULT_##NAME##_CONFIG = {};
__CONFIG(Clamp, CLAMP) __CONFIG(Rint, RINT) __CONFIG(IsNan, IS_NAN) __CONFIG(IsInf, IS_INF)
#undef __CONFIG
enum class SortType { RADIX_SORT, MERGE_SORT };
struct SortConfig { SortType type = SortType::RADIX_SORT; bool isDescend = false; };
constexpr SortConfig DEFAULT_SORT_CONFIG = {};

template <const ClampConfig& = DEFAULT_CLAMP_CONFIG, typename T, typename L, typename H>
inline void Clamp(const LocalTensor<T>& dst, const LocalTensor<T>& src, const L& low, const H& high, uint32_t count) {
    if constexpr (__is_number<L>) Maxs(dst, src, T(low), count); else Max(dst, src, low, count);
    if constexpr (__is_number<H>) Mins(dst, dst, T(high), count); else Min(dst, dst, high, count);
}
template <typename T, RoundMode Mode> inline void Truncate(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {
    static_assert(Mode >= RoundMode::CAST_RINT && Mode <= RoundMode::CAST_TRUNC && Mode != RoundMode::CAST_ROUND);
    if constexpr (Mode == RoundMode::CAST_RINT) Round(dst, src, count);
    else if constexpr (Mode == RoundMode::CAST_FLOOR) Floor(dst, src, count);
    else if constexpr (Mode == RoundMode::CAST_CEIL) Ceil(dst, src, count);
    else Trunc(dst, src, count);
}

struct BroadcastTiling { uint32_t oriRank, rank, dstSize, srcSize, oriSrcShape[9], oriDstShape[9]; };
template <typename T, int Rank = -1, uint32_t* = nullptr, uint32_t* = nullptr>
inline void GetBroadcastTilingInfo(uint32_t rank, const uint32_t* dstShape, const uint32_t* srcShape, bool, BroadcastTiling& tiling) {
    tiling = {rank, rank, 1, 1, {1, 1, 1, 1, 1, 1, 1, 1, 1}, {1, 1, 1, 1, 1, 1, 1, 1, 1}};
    for (uint32_t i = 0; i < (Rank < 0 ? rank : Rank); ++i) {
        tiling.dstSize *= tiling.oriDstShape[i] = dstShape[i];
        tiling.srcSize *= tiling.oriSrcShape[i] = srcShape[i];
    }
}
template <typename T, int Rank = -1, uint32_t* = nullptr, uint32_t* = nullptr, bool = false>
inline void Broadcast(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t*, const uint32_t*, BroadcastTiling* tiling) {
    __BroadcastAxes(dst, src, tiling->dstSize, tiling->srcSize, tiling->oriDstShape, tiling->oriSrcShape);
}
#endif

template <const RintConfig& = DEFAULT_RINT_CONFIG, typename T>
inline void Rint(const LocalTensor<T>& dst, const LocalTensor<T>& src, __TMP uint32_t count) { Round(dst, src, count); }
template <const IsNanConfig& = DEFAULT_IS_NAN_CONFIG, typename T, typename U>
inline void IsNan(const LocalTensor<T>& dst, const LocalTensor<U>& src, __TMP uint32_t count) { __IsNan(dst, src, count); }
template <const IsInfConfig& = DEFAULT_IS_INF_CONFIG, typename T, typename U>
inline void IsInf(const LocalTensor<T>& dst, const LocalTensor<U>& src, __TMP uint32_t count) { __IsInf(dst, src, count); }

#define __SORT(...) template <typename T, __VA_ARGS__ bool Reuses = false, const SortConfig& Config = DEFAULT_SORT_CONFIG> inline void
__SORT() Sort(const LocalTensor<T>& dst, const LocalTensor<T>& src, __TMP uint32_t count) {
    __SortValues<Config.isDescend, Reuses>(dst, src, count __AND_TMP);
}
__SORT() Sort(const LocalTensor<T>& dst, const LocalTensor<uint32_t>& places, const LocalTensor<T>& src, __TMP uint32_t count) {
    __SortPlaces<Config.isDescend, Reuses>(dst, places, src, count __AND_TMP);
}
__SORT(typename U,) Sort(const LocalTensor<T>& dst, const LocalTensor<U>& dstIndex, const LocalTensor<T>& src,
                         const LocalTensor<U>& srcIndex, __TMP uint32_t count) {
    __SortPairs<Config.isDescend, Reuses>(dst, dstIndex, src, srcIndex, count __AND_TMP);
}
#undef __SORT
}
