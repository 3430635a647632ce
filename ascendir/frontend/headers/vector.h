// The vector unit's calls, where they are more than a row.

using AscendC::get_acc_val;
using AscendC::get_max_min_cnt;
using AscendC::get_rsvd_cnt;
using AscendC::get_vms4_sr;
template <typename T> void set_deqscale(T scale) {
    if constexpr (__is_same(T, half)) AscendC::set_deqscale(*reinterpret_cast<uint16_t*>(&scale));
    else AscendC::set_deqscale(uint64_t(scale));
}

namespace AscendC {
#if __NPU_ARCH__ != 2201
template <typename T> inline void Duplicate(const LocalTensor<T>& dst, const LocalTensor<T>& src, const int32_t& count) {
    uint32_t to[] = {uint32_t(count)}, from[] = {1};
    __BroadcastAxes(dst, src, count, 1, to, from);
}
#endif

constexpr int32_t VDEQ_TENSOR_SIZE = 16;
constexpr GatherMaskMode defaultGatherMaskMode = GatherMaskMode::VERSION_V2;

template <typename T> T __from_low_bits(uint64_t word) {
    std::conditional_t<sizeof(T) == 2, uint16_t, std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>
        bits = word;
    return *reinterpret_cast<T*>(&bits);
}
template <typename T = int64_t> T GetAccVal() { return __from_low_bits<T>(get_acc_val()); }
template <typename T = int64_t> T GetReduceRepeatSumSpr() { return GetAccVal<T>(); }

template <typename T> void GetReduceMaxMinCount(T& value, T& index) {
    uint64_t word = get_max_min_cnt();
    value = __from_low_bits<T>(word);
    index = __from_low_bits<T>(word >> 32);
}
template <typename T, std::enable_if_t<!__is_same(T, uint32_t), int> = 0>
void GetReduceMaxMinCount(uint32_t& value, uint32_t& index) {
    uint64_t word = get_max_min_cnt();
    value = sizeof(T) == 2 ? uint16_t(word) : uint32_t(word);
    index = word >> 32;
}
template <typename T> void GetReduceRepeatMaxMinSpr(T& value, T& index) { GetReduceMaxMinCount(value, index); }

inline void GetMrgSortResult(uint16_t& first, uint16_t& second, uint16_t& third, uint16_t& fourth) {
    uint64_t word = get_vms4_sr();
    first = word, second = word >> 16, third = word >> 32, fourth = word >> 48;
}
template <typename T, bool Stops = false>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& lists, const uint16_t lengths[4],
             uint32_t taken[4], uint16_t validBit, int32_t repeats) {
    MrgSort(dst, lists, MrgSort4Info(lengths, Stops, validBit, repeats));
    if constexpr (Stops) {
        uint16_t a, b, c, d;
        GetMrgSortResult(a, b, c, d);
        taken[0] = a, taken[1] = b, taken[2] = c, taken[3] = d;
    }
}

struct VdeqInfo {
    float vdeqScale[16] = {};
    int16_t vdeqOffset[16] = {};
    bool vdeqSignMode[16] = {};
    VdeqInfo() = default;
    VdeqInfo(const float* scales, const int16_t* offsets, const bool* signs) {
        for (int n = 0; n < 16; ++n) {
            vdeqScale[n] = scales[n], vdeqOffset[n] = offsets[n], vdeqSignMode[n] = signs[n];
        }
    }
};
inline uint64_t __scale_word(float scale, int16_t offset, bool isSigned) {
    return *reinterpret_cast<uint32_t*>(&scale) | uint64_t(offset & 511) << 37 | uint64_t(isSigned) << 46;
}
inline void SetDeqScale(half scale) { ::set_deqscale(scale); }
inline void SetDeqScale(float scale, int16_t offset, bool isSigned) {
    ::set_deqscale(__scale_word(scale, offset, isSigned));
}
template <typename T> void SetDeqScale(const LocalTensor<T>& table, const VdeqInfo& info) {
    for (int n = 0; n < 16; ++n) {
        table.SetValue(n, __scale_word(info.vdeqScale[n], info.vdeqOffset[n], info.vdeqSignMode[n]));
    }
    ::set_deqscale(table.GetPhyAddr() / ONE_BLK_SIZE);
}

// Before a5, `And` and `Or` count 16-bit elements.
template <typename T> constexpr int __per_bitwise_lane = sizeof(T) == 4 && __NPU_ARCH__ == 2201 ? 2 : 1;
// `a + b` computes nothing until it is assigned to a tensor.
template <typename T, char Operator, CMPMODE Mode = CMPMODE::EQ> struct __Deferred {
    LocalTensor<T> a, b;
    template <typename U> void __store(const LocalTensor<U>& dst) const {
        if constexpr (Operator == '+') Add(dst, a, b, dst.GetSize());
        else if constexpr (Operator == '-') Sub(dst, a, b, dst.GetSize());
        else if constexpr (Operator == '*') Mul(dst, a, b, dst.GetSize());
        else if constexpr (Operator == '/') Div(dst, a, b, dst.GetSize());
        else if constexpr (Operator == '&') And(dst, a, b, dst.GetSize() * __per_bitwise_lane<T>);
        else if constexpr (Operator == '|') Or(dst, a, b, dst.GetSize() * __per_bitwise_lane<T>);
        else Compare(dst, a, b, Mode, a.GetSize());
    }
};
#define __DEFER(op, ...) \
    template <typename T> __Deferred<T, __VA_ARGS__> operator op(const LocalTensor<T>& a, const LocalTensor<T>& b) { \
        return {a, b}; \
    }
__DEFER(+, '+') __DEFER(-, '-') __DEFER(*, '*') __DEFER(/, '/') __DEFER(&, '&') __DEFER(|, '|')
__DEFER(<, '?', CMPMODE::LT) __DEFER(>, '?', CMPMODE::GT) __DEFER(==, '?', CMPMODE::EQ)
__DEFER(<=, '?', CMPMODE::LE) __DEFER(>=, '?', CMPMODE::GE) __DEFER(!=, '?', CMPMODE::NE)
#undef __DEFER
}
