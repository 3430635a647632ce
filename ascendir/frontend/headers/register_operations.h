// Arithmetic on registers and masks.
// Only for a source that names Reg|MicroAPI|vlds|vsts

namespace AscendC::Reg {
#define __ZEROING MaskMergeMode Mode = MaskMergeMode::ZEROING
#define __ANY typename = DefaultType
#define __OF_REGISTERS typename R, typename T = __Lane<R>> inline void
#define __OF_TWO typename R, typename S, typename T = __Lane<R>, typename U = __Lane<S>> inline void

#ifdef __FIRST_READING
enum class IndexOrder { INCREASE_ORDER, DECREASE_ORDER };
enum class HistogramsBinType { BIN0, BIN1 };
enum class HistogramsType { FREQUENCY, ACCUMULATE };
enum class GatherMaskMode { NO_STORE_REG, STORE_REG };
enum class PairReduce { SUM };
struct CastTrait {
    RegLayout layoutMode = RegLayout::UNKNOWN;
    SatMode satMode = SatMode::UNKNOWN;
    MaskMergeMode mrgMode = MaskMergeMode::UNKNOWN;
    RoundMode roundMode = RoundMode::UNKNOWN;
};
constexpr CastTrait castTrait = {};

// Whichever algorithm these choose, the model computes the exact function, but for subnormal numbers.
#define __SPECIFIC(Name, ...) struct Name##SpecificMode { MaskMergeMode mrgMode = MaskMergeMode::ZEROING; __VA_ARGS__ Name##Algo algo = {}; };
__SPECIFIC(Exp) __SPECIFIC(Ln) __SPECIFIC(Log) __SPECIFIC(Log2) __SPECIFIC(Log10)
__SPECIFIC(Div, bool precisionMode = false;) __SPECIFIC(Sqrt, bool precisionMode = false;)
#undef __SPECIFIC
constexpr bool __merges(MaskMergeMode mode) { return mode == MaskMergeMode::MERGING; }
template <typename S> constexpr bool __merges(const S* mode) { return __merges(mode->mrgMode); }
constexpr bool __flushes(MaskMergeMode) { return true; }
template <typename S> constexpr bool __flushes(const S* mode) {
    using Algo = decltype(S::algo);
    if constexpr (__is_same(Algo, DivAlgo) || __is_same(Algo, SqrtAlgo)) {
        if (mode->algo == Algo::PRECISION_0ULP_FTZ_FALSE) return false;
    }
    if constexpr (__is_same(Algo, SqrtAlgo)) {
        if (mode->algo == Algo::FAST_INVERSE || mode->precisionMode) return false;
    }
    return mode->algo != Algo::PRECISION_1ULP_FTZ_FALSE;
}
#define __FLUSHING(name, ...) { \
    if constexpr (__flushes(Mode)) __masked<__merges(Mode), T>(to, name "_ftz", __VA_ARGS__, mask); \
    else __masked<__merges(Mode), T>(to, name, __VA_ARGS__, mask); }
#define __UNARY(Name, name) template <__ANY, auto Mode = MaskMergeMode::ZEROING, __OF_REGISTERS Name(R& to, R& a, MaskReg& mask) __FLUSHING(name, a)
__UNARY(Exp, "exp") __UNARY(Sqrt, "sqrt") __UNARY(Ln, "log") __UNARY(Log, "log") __UNARY(Log2, "log2") __UNARY(Log10, "log10")
#undef __UNARY
template <__ANY, auto Mode = MaskMergeMode::ZEROING, __OF_REGISTERS Div(R& to, R& a, R& b, MaskReg& mask) __FLUSHING("div", a, b)
#undef __FLUSHING

#define __UNARY(Name, name) template <__ANY, auto Mode = MaskMergeMode::ZEROING, __OF_REGISTERS \
    Name(R& to, R& a, MaskReg& mask) { __masked<__merges(Mode), T>(to, name, a, mask); }
__UNARY(Abs, "abs") __UNARY(Relu, "relu") __UNARY(Neg, "neg") __UNARY(Not, "not")
#undef __UNARY
#define __BINARY(Name, name) template <__ANY, auto Mode = MaskMergeMode::ZEROING, __OF_REGISTERS \
    Name(R& to, R& a, R& b, MaskReg& mask) { __masked<__merges(Mode), T>(to, name, a, b, mask); }
__BINARY(Add, "add") __BINARY(Sub, "sub") __BINARY(Mul, "mul") __BINARY(Max, "max") __BINARY(Min, "min")
__BINARY(And, "and") __BINARY(Or, "or") __BINARY(Xor, "xor") __BINARY(Prelu, "prelu")
#undef __BINARY
#define __WITH_SCALAR(Name, name) template <__ANY, typename S, __ZEROING, __OF_REGISTERS \
    Name(R& to, R& a, S b, MaskReg& mask) { __masked<__merges(Mode), T>(to, name, a, T(b), mask); }
__WITH_SCALAR(Adds, "add") __WITH_SCALAR(Muls, "mul") __WITH_SCALAR(Maxs, "max") __WITH_SCALAR(Mins, "min")
__WITH_SCALAR(ShiftLefts, "shift_left") __WITH_SCALAR(ShiftRights, "shift_right") __WITH_SCALAR(LeakyRelu, "leaky_relu")
#undef __WITH_SCALAR
template <__ANY, __ANY, __ZEROING, __OF_TWO ShiftLeft(R& to, R& a, S& b, MaskReg& mask) { __masked<__merges(Mode), T>(to, "shift_left", a, b, mask); }
template <__ANY, __ANY, __ZEROING, __OF_TWO ShiftRight(R& to, R& a, S& b, MaskReg& mask) { __masked<__merges(Mode), T>(to, "shift_right", a, b, mask); }
template <__ANY, typename S, __ZEROING, __OF_REGISTERS Axpy(R& to, R& a, S b, MaskReg& mask) { __masked<__merges(Mode), T>(to, "mul_add", a, T(b), to, mask); }
template <__ANY, __OF_REGISTERS Mull(R& low, R& high, R& a, R& b, MaskReg& mask) {
    R product;
    __masked<false, T>(product, "mul", a, b, mask);
    __masked<false, T>(high, "mul_high", a, b, mask);
    low = product;
}
// A subtraction adds the complement, so its carry is set where nothing is borrowed.
template <bool Subtracts, __OF_REGISTERS __carrying(MaskReg& carry, R& to, R a, R b, MaskReg before, MaskReg mask) {
    if constexpr (Subtracts) __masked<false, T>(b, "not", b, mask);
    __masked<false, T>(to, "add_with_carry", a, b, before, mask);
    __masked<false, T>(carry, "carry", a, b, before, mask);
}

template <__ANY, __ANY, const CastTrait& Trait = castTrait, __OF_TWO Cast(R& to, S& a, MaskReg& mask) {
    bool saturates = __casts_follow_control ? __is_integral(T) && !__casts_wrap : Trait.satMode == SatMode::SAT;
    __masked<__merges(Trait.mrgMode), T, U>(to, "convert", a, __int<Trait.layoutMode>, int(saturates), __int<Trait.roundMode>, mask);
}
template <__ANY, RoundMode Round = RoundMode::CAST_NONE, __ZEROING, __OF_REGISTERS Truncate(R& to, R& a, MaskReg& mask) {
    __masked<__merges(Mode), T, T>(to, "convert", a, 0, 0, __int<Round>, mask);
}

template <__ANY, CMPMODE Order = CMPMODE::EQ, __OF_REGISTERS Compare(MaskReg& to, R& a, R& b, MaskReg& mask) {
    __masked<false, T>(to, "compare", a, b, __int<Order>, mask);
}
template <__ANY, __OF_REGISTERS Select(R& to, R& a, R& b, MaskReg& mask) { __lanewise<T>(to, "select", mask, a, b); }
template <__ANY, typename S, __OF_REGISTERS Duplicate(R& to, S value) { __lanewise<T>(to, "fill", T(value)); }
template <__ANY, __ZEROING, typename S, typename R, typename T = __Lane<R>, std::enable_if_t<!__is_same(S, R), int> = 0>
inline void Duplicate(R& to, S value, MaskReg& mask) { __masked<__merges(Mode), T>(to, "fill", T(value), mask); }
template <__ANY, HighLowPart Part = HighLowPart::LOWEST, __ZEROING, __OF_REGISTERS Duplicate(R& to, R& a, MaskReg& mask) {
    R all;
    MaskReg first = CreateMask<T, Part == HighLowPart::LOWEST ? MaskPattern::VL1 : MaskPattern::ALL, R::trait>();
    __compute<T>(all, "splat", a, __int<Part>, first);
    __masked<__merges(Mode), T>(to, "fill", all, mask);
}
template <__ANY, IndexOrder Order = IndexOrder::INCREASE_ORDER, typename S, __OF_REGISTERS Arange(R& to, S start) {
    __compute<T>(to, "iota", T(start), __int<Order>);
}
template <__ANY, __OF_REGISTERS Interleave(R& low, R& high, R a, R b) {
    __compute<T>(low, "interleave", a, b, 0);
    __compute<T>(high, "interleave", a, b, 1);
}
template <__ANY, __OF_REGISTERS DeInterleave(R& even, R& odd, R a, R b) {
    __compute<T>(even, "deinterleave", a, b, 0);
    __compute<T>(odd, "deinterleave", a, b, 1);
}
template <__ANY, __ANY, HighLowPart Part = HighLowPart::LOWEST, __OF_TWO Pack(R& to, S& a) { __compute<T, U>(to, "pack", a, __int<Part>); }
template <__ANY, __ANY, HighLowPart Part = HighLowPart::LOWEST, __OF_TWO UnPack(R& to, S& a) { __compute<T, U>(to, "unpack", a, __int<Part>); }
template <__ANY, __ANY, __OF_TWO Gather(R& to, R& a, S& index) { __compute<T, U>(to, "permute", a, index); }
template <__ANY, __ANY, HistogramsBinType Bin, HistogramsType Type, __OF_TWO Histograms(R& to, S& a, MaskReg& mask) {
    R counts;
    __compute<T, U>(counts, "histogram", a, __int<Bin>, __int<Type>, mask);
    __lanewise<T>(to, "add", to, counts);
}
template <__ANY, int16_t Part, __OF_REGISTERS MaskGenWithRegTensor(MaskReg& to, R& a) {
    __compute(to, "mask_of_bits", a, int(Part * 32 / sizeof(T)), int(32 / sizeof(T)));
}

// A reduction is over groups of this many bytes.
template <ReduceType Type = ReduceType::SUM, __ANY, __ANY, __ZEROING, __OF_TWO Reduce(R& to, S a, MaskReg mask) {
    __compute<T, U>(to, "reduce", a, __int<Type>, __bytes<S>, mask);
}
template <ReduceType Type = ReduceType::SUM, __ANY, __ZEROING, __OF_TWO ReduceDataBlock(R& to, S a, MaskReg mask) {
    __compute<T, U>(to, "reduce", a, __int<Type>, 32, mask);
}
template <PairReduce = PairReduce::SUM, __ANY, __ZEROING, __OF_REGISTERS PairReduceElem(R& to, R a, MaskReg mask) {
    __compute<T, T>(to, "reduce", a, 0, int(2 * sizeof(T)), mask);
}
template <__ANY, __ZEROING, __OF_REGISTERS PairReduceSum(R& to, R a, MaskReg mask) { PairReduceElem(to, a, mask); }
template <__ANY, __ANY, __ZEROING, __OF_TWO ReduceSum(R& to, S a, MaskReg mask) { Reduce(to, a, mask); }
#define __REDUCTION(Name, Call, Type) template <__ANY, __ZEROING, __OF_REGISTERS Name(R& to, R a, MaskReg mask) { Call<ReduceType::Type>(to, a, mask); }
__REDUCTION(ReduceMax, Reduce, MAX) __REDUCTION(ReduceMin, Reduce, MIN) __REDUCTION(ReduceSumWithDataBlock, ReduceDataBlock, SUM)
__REDUCTION(ReduceMaxWithDataBlock, ReduceDataBlock, MAX) __REDUCTION(ReduceMinWithDataBlock, ReduceDataBlock, MIN)
#undef __REDUCTION
#endif

template <__ANY, MaskMergeMode Mode = MaskMergeMode::MERGING, __OF_REGISTERS __NAME(Move, Copy)(R& to, R& a, MaskReg mask) {
    __masked<__merges(Mode), T>(to, "fill", a, mask);
}
template <__ANY, __OF_REGISTERS __NAME(Move, Copy)(R& to, R& a) { to = a; }
template <__ANY, __ZEROING, __OF_REGISTERS __NAME(MulAddDst, Mula)(R& to, R& a, R& b, MaskReg& mask) {
    __masked<__merges(Mode), T>(to, "mul_add", a, b, to, mask);
}
template <__ANY, __ZEROING, __OF_REGISTERS __NAME(MulDstAdd, FusedMulDstAdd)(R& to, R& a, R& b, MaskReg& mask) {
    __masked<__merges(Mode), T>(to, "scale_add", a, b, to, mask);
}
template <__ANY, __ZEROING, __OF_REGISTERS __NAME(AbsSub, FusedAbsSub)(R& to, R& a, R& b, MaskReg& mask) {
    Sub(to, a, b, mask);
    Abs(to, to, mask);
}
template <__ANY, __ANY, RegLayout Layout = RegLayout::ZERO, __ZEROING, __OF_TWO __NAME(ExpSub, FusedExpSub)(R& to, S& a, S& b, MaskReg& mask) {
    __masked<false, T, U>(to, "exp_diff", a, b, __int<Layout>, mask);
}
template <__ANY, __ANY, typename V, RegLayout Layout = RegLayout::ZERO, __OF_TWO __NAME(MulsCast, FusedMulsCast)(R& to, S& a, V b, MaskReg& mask) {
    S product;
    Muls(product, a, b, mask);
    __masked<false, T, U>(to, "convert", product, __int<Layout>, 0, __int<RoundMode::CAST_ROUND>, mask);
}
template <__ANY, __OF_REGISTERS __NAME(Add, AddCarryOut)(MaskReg& carry, R& to, R& a, R& b, MaskReg& mask) {
    __carrying<false>(carry, to, a, b, CreateMask<uint8_t, MaskPattern::ALLF>(), mask);
}
template <__ANY, __OF_REGISTERS __NAME(Sub, SubCarryOut)(MaskReg& carry, R& to, R& a, R& b, MaskReg& mask) {
    __carrying<true>(carry, to, a, b, CreateMask<uint8_t>(), mask);
}
template <__ANY, __OF_REGISTERS __NAME(AddC, AddCarryOuts)(MaskReg& carry, R& to, R& a, R& b, MaskReg& before, MaskReg& mask) {
    __carrying<false>(carry, to, a, b, before, mask);
}
template <__ANY, __OF_REGISTERS __NAME(SubC, SubCarryOuts)(MaskReg& carry, R& to, R& a, R& b, MaskReg& before, MaskReg& mask) {
    __carrying<true>(carry, to, a, b, before, mask);
}
template <__ANY, CMPMODE Order = CMPMODE::EQ, typename R, typename S, typename T = __Lane<R>>
inline void __NAME(Compares, CompareScalar)(MaskReg& to, R& a, S b, MaskReg& mask) {
    __masked<false, T>(to, "compare", a, T(b), __int<Order>, mask);
}
template <__ANY, GatherMaskMode Mode = GatherMaskMode::NO_STORE_REG, __OF_REGISTERS __NAME(Squeeze, GatherMask)(R& to, R& a, MaskReg& mask) {
    __compute<T>(to, "squeeze", a, mask);
    if constexpr (Mode == GatherMaskMode::STORE_REG) __compute<T>(__squeezed, "active_bytes", mask);
}
template <__ANY, __OF_REGISTERS __NAME(Unsqueeze, PrefixSum)(R& to, MaskReg& mask) { __compute<T>(to, "active_before", mask); }

// A mask's last operand is one outside which its result is off, so the others end in a number.
inline void __NAME(Not, MaskNot)(MaskReg& to, MaskReg& a, MaskReg& mask) { __masked<false, bool>(to, "not", a, mask); }
inline void __NAME(And, MaskAnd)(MaskReg& to, MaskReg& a, MaskReg& b, MaskReg& mask) { __masked<false, bool>(to, "and", a, b, mask); }
inline void __NAME(Or, MaskOr)(MaskReg& to, MaskReg& a, MaskReg& b, MaskReg& mask) { __masked<false, bool>(to, "or", a, b, mask); }
inline void __NAME(Xor, MaskXor)(MaskReg& to, MaskReg& a, MaskReg& b, MaskReg& mask) { __masked<false, bool>(to, "xor", a, b, mask); }
inline void __NAME(Move, MaskMov)(MaskReg& to, MaskReg& a, MaskReg& mask) { __masked<false, bool>(to, "fill", a, mask); }
inline void __NAME(Move, MaskMov)(MaskReg& to, MaskReg& a) { to = a; }
inline void __NAME(Select, MaskSel)(MaskReg& to, MaskReg& a, MaskReg& b, MaskReg& mask) { __lanewise<bool>(to, "select", mask, a, b, 0); }
template <typename T> inline void __NAME(Interleave, MaskInterleave)(MaskReg& low, MaskReg& high, MaskReg a, MaskReg b) {
    __compute<__Word<T>>(low, "interleave", a, b, 0);
    __compute<__Word<T>>(high, "interleave", a, b, 1);
}
template <typename T> inline void __NAME(DeInterleave, MaskDeInterleave)(MaskReg& even, MaskReg& odd, MaskReg a, MaskReg b) {
    __compute<__Word<T>>(even, "deinterleave", a, b, 0);
    __compute<__Word<T>>(odd, "deinterleave", a, b, 1);
}
template <HighLowPart Part = HighLowPart::LOWEST> inline void __NAME(Pack, MaskPack)(MaskReg& to, MaskReg& a) {
    __compute<uint8_t, uint16_t>(to, "pack", a, __int<Part>);
}
template <HighLowPart Part = HighLowPart::LOWEST> inline void __NAME(UnPack, MaskUnPack)(MaskReg& to, MaskReg& a) {
    __compute<uint16_t, uint8_t>(to, "unpack", a, __int<Part>);
}
#undef __ZEROING
#undef __ANY
#undef __OF_REGISTERS
#undef __OF_TWO
}
