// The library calls that only a5 has.
// Only for a source that names Clamp|Rint|IsNan|IsInf|Sort(?:Config|Type)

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
