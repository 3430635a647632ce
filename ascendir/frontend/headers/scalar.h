// Functions of the scalar unit.

namespace AscendC {
template <typename To, typename From> inline To __bits(From value) { return *reinterpret_cast<To*>(&value); }
template <typename T> using __Word = std::conditional_t<sizeof(T) == 1, uint8_t,
    std::conditional_t<sizeof(T) == 2, uint16_t, std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>>;
template <typename T, typename U = uint64_t> inline U GetScalarBitcodeValue(T value) { return U(__bits<__Word<T>>(value)); }

constexpr int64_t __ones(uint64_t x) {
    x -= x >> 1 & 0x5555555555555555;
    x = (x & 0x3333333333333333) + (x >> 2 & 0x3333333333333333);
    return ((x + (x >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}
template <int Bit> constexpr int64_t GetBitCount(uint64_t x) { return __ones(Bit ? x : ~x); }
template <int Bit> constexpr int64_t ScalarGetCountOfValue(uint64_t x) { return GetBitCount<Bit>(x); }
template <int Bit> constexpr int64_t GetSFFValue(uint64_t x) {
    x = Bit ? x : ~x;
    return x == 0 ? -1 : __ones(~x & (x - 1));
}
template <int Bit> constexpr int64_t ScalarGetSFFValue(uint64_t x) { return GetSFFValue<Bit>(x); }
constexpr int64_t CountLeadingZero(uint64_t x) {
    x |= x >> 1, x |= x >> 2, x |= x >> 4, x |= x >> 8, x |= x >> 16, x |= x >> 32;
    return __ones(~x);
}
constexpr int64_t ScalarCountLeadingZero(uint64_t x) { return CountLeadingZero(x); }
constexpr int64_t CountBitsCntSameAsSignBit(int64_t x) {
    return x == 0 || x == -1 ? -1 : CountLeadingZero(x < 0 ? ~x : x) - 1;
}

// What `Simt::UintDiv` takes: the first bits of the divisor's reciprocal, by long division.
template <typename T> inline void GetUintDivMagicAndShift(T& magic, T& shift, T divisor) {
    shift = 64 - CountLeadingZero(divisor) - (__ones(divisor) == 1);
    uint64_t rest = (uint64_t(1) << shift) - divisor;
    if constexpr (sizeof(T) == 4) magic = (rest << 32) / (divisor | (divisor == 0));
    else for (int n = magic = 0; n < 64; ++n) {
        bool fits = 2 * rest >= divisor;
        magic = 2 * magic + fits, rest = 2 * rest - (fits ? divisor : 0);
    }
    ++magic;
}

inline float ToFloat(bfloat16_t a) { return float(a); }
inline bfloat16_t ToBfloat16(float a) { return bfloat16_t(a); }
template <typename From, typename To, RoundMode Mode> inline To ScalarCast(From x) {
    if constexpr (__is_same(To, half)) {
        static_assert(Mode == RoundMode::CAST_ODD, "a scalar is cast to half with CAST_ODD only");
        half nearest = half(x);
        uint16_t bits = __bits<uint16_t>(nearest);
        if (float(nearest) != x && x == x) bits = (bits - (abs(float(nearest)) > abs(x))) | 1;
        return __bits<half>(bits);
    } else {
        static_assert(__is_same(To, int32_t), "a scalar is cast to half or int32_t only");
        if (!(abs(x) < 0x1p31f)) return x != x ? 0 : x < 0 ? INT32_MIN : INT32_MAX;
        int32_t whole = int32_t(x);
        float rest = x - float(whole);
        if constexpr (Mode == RoundMode::CAST_FLOOR) return whole - (rest < 0);
        else if constexpr (Mode == RoundMode::CAST_CEIL) return whole + (rest > 0);
        else {
            static_assert(Mode == RoundMode::CAST_ROUND || Mode == RoundMode::CAST_RINT, "no such cast of a scalar");
            bool is_away = abs(rest) > 0.5f || (abs(rest) == 0.5f && (Mode == RoundMode::CAST_ROUND || (whole & 1)));
            return whole + (is_away ? (x < 0 ? -1 : 1) : 0);
        }
    }
}
template <typename From, typename To, RoundMode Mode> inline To Cast(From x) { return ScalarCast<From, To, Mode>(x); }
inline bfloat16_t Cast(const float& a) { return bfloat16_t(a); }
inline float Cast(const bfloat16_t& a) { return float(a); }
}

template <typename... None> constexpr float fabsf(float a, None...) { return abs(a); }
template <typename... None> constexpr uint64_t sbitset0(uint64_t x, int64_t bit, None...) { return x & ~(1ul << bit); }
template <typename... None> constexpr uint64_t sbitset1(uint64_t x, int64_t bit, None...) { return x | 1ul << bit; }
inline int32_t get_repeat_ceiling(int32_t count, int32_t lanes) { return (count + lanes - 1) / lanes; }
constexpr int64_t bcnt0(uint64_t x) { return AscendC::GetBitCount<0>(x); }
constexpr int64_t bcnt1(uint64_t x) { return AscendC::GetBitCount<1>(x); }
constexpr int64_t sff0(uint64_t x) { return AscendC::GetSFFValue<0>(x); }
constexpr int64_t sff1(uint64_t x) { return AscendC::GetSFFValue<1>(x); }
constexpr int64_t clz(uint64_t x) { return AscendC::CountLeadingZero(x); }
