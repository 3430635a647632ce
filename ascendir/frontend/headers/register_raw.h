// The compiler's own intrinsics on registers, in terms of Ascend C's calls.
// Only for a source that names vlds|vsts

#ifdef __FIRST_READING
#define __R AscendC::Reg
#define __VECTOR(name, type) using vector_##name = __R::RegTensor<type>;
__VECTOR(u8, uint8_t) __VECTOR(s8, int8_t) __VECTOR(u16, uint16_t) __VECTOR(s16, int16_t) __VECTOR(u32, uint32_t)
__VECTOR(s32, int32_t) __VECTOR(u64, uint64_t) __VECTOR(s64, int64_t) __VECTOR(f16, half) __VECTOR(bf16, bfloat16_t)
__VECTOR(f32, float) __VECTOR(f8e4m3, float8_e4m3_t) __VECTOR(f8e5m2, float8_e5m2_t) __VECTOR(hif8, hifloat8_t)
__VECTOR(f4e2m1x2, float4_e2m1x2_t) __VECTOR(f4e1m2x2, float4_e1m2x2_t)
#undef __VECTOR
using vector_bool = __R::MaskReg;
using vector_align = __R::UnalignReg;

// An option is an object whose type holds its value.
template <auto V> struct __Option {};
#define __LOADS(name, dist) constexpr __Option<__R::LoadDist::DIST_##dist> name;
#define __STORES(name, dist) constexpr __Option<__R::StoreDist::DIST_##dist> name;
#define __SIZED(of, name, dist) of(name##_B8, dist##_B8) of(name##_B16, dist##_B16) of(name##_B32, dist##_B32)
__LOADS(NORM, NORM) __LOADS(BLK, BLK) __LOADS(E2B_B16, E2B_B16) __LOADS(E2B_B32, E2B_B32) __LOADS(UNPK4_B8, UNPACK4_B8)
__LOADS(US_B8, US_B8) __LOADS(US_B16, US_B16) __LOADS(DS_B8, DS_B8) __LOADS(DS_B16, DS_B16)
__SIZED(__LOADS, BRC, BRC) __SIZED(__LOADS, DINTLV, DINTLV) __SIZED(__LOADS, UNPK, UNPACK)
__SIZED(__STORES, NORM, NORM) __SIZED(__STORES, ONEPT, FIRST_ELEMENT) __SIZED(__STORES, INTLV, INTLV)
__STORES(PK_B16, PACK_B16) __STORES(PK_B32, PACK_B32) __STORES(PK_B64, PACK_B64) __STORES(PK4_B32, PACK4_B32)
#undef __LOADS
#undef __STORES
#undef __SIZED
#define __PATTERN(name) constexpr __Option<__R::MaskPattern::name> PAT_##name;
__PATTERN(ALL) __PATTERN(ALLF) __PATTERN(VL1) __PATTERN(VL2) __PATTERN(VL3) __PATTERN(VL4) __PATTERN(VL8) __PATTERN(VL16)
__PATTERN(VL32) __PATTERN(VL64) __PATTERN(VL128) __PATTERN(M3) __PATTERN(M4) __PATTERN(H) __PATTERN(Q)
#undef __PATTERN
constexpr __Option<__R::MaskMergeMode::ZEROING> MODE_ZEROING;
constexpr __Option<__R::MaskMergeMode::MERGING> MODE_MERGING;
constexpr __Option<__R::PostLiteral::POST_MODE_UPDATE> POST_UPDATE;
constexpr __Option<__R::IndexOrder::INCREASE_ORDER> INC_ORDER;
constexpr __Option<__R::IndexOrder::DECREASE_ORDER> DEC_ORDER;
constexpr __Option<__R::HighLowPart::LOWEST> POS_LOWEST;
constexpr __Option<__R::HighLowPart::HIGHEST> POS_HIGHEST;
constexpr __Option<__R::SatMode::SAT> RS_ENABLE;
constexpr __Option<__R::SatMode::NO_SAT> RS_DISABLE;
constexpr __Option<__R::RegLayout::ZERO> PART_EVEN, PART_P0;
constexpr __Option<__R::RegLayout::ONE> PART_ODD, PART_P1;
constexpr __Option<__R::RegLayout::TWO> PART_P2;
constexpr __Option<__R::RegLayout::THREE> PART_P3;
#define __ROUNDS(name, mode) constexpr __Option<AscendC::RoundMode::CAST_##mode> ROUND_##name;
__ROUNDS(R, RINT) __ROUNDS(A, ROUND) __ROUNDS(F, FLOOR) __ROUNDS(C, CEIL) __ROUNDS(Z, TRUNC) __ROUNDS(O, ODD)
#undef __ROUNDS

template <__R::MemType Source, __R::MemType Target> struct __Ordering {};
#define __ORDERS(name, source, target) constexpr __Ordering<__R::MemType::source, __R::MemType::target> name;
__ORDERS(VV_ALL, VEC_ALL, VEC_ALL) __ORDERS(VST_VLD, VEC_STORE, VEC_LOAD) __ORDERS(VLD_VST, VEC_LOAD, VEC_STORE)
__ORDERS(VST_VST, VEC_STORE, VEC_STORE) __ORDERS(VS_ALL, VEC_ALL, SCALAR_ALL) __ORDERS(VST_LD, VEC_STORE, SCALAR_LOAD)
__ORDERS(VLD_ST, VEC_LOAD, SCALAR_STORE) __ORDERS(VST_ST, VEC_STORE, SCALAR_STORE) __ORDERS(SV_ALL, SCALAR_ALL, VEC_ALL)
__ORDERS(ST_VLD, SCALAR_STORE, VEC_LOAD) __ORDERS(LD_VST, SCALAR_LOAD, VEC_STORE) __ORDERS(ST_VST, SCALAR_STORE, VEC_STORE)
#undef __ORDERS
template <auto Source, auto Target> inline void mem_bar(__Ordering<Source, Target>) { __R::LocalMemBar<Source, Target>(); }

#define __MASKS(bits) \
    template <auto P> inline vector_bool pset_b##bits(__Option<P>) { return __R::CreateMask<uint##bits##_t, P>(); } \
    template <auto P> inline vector_bool pge_b##bits(__Option<P> pattern) { return pset_b##bits(pattern); } \
    inline vector_bool plt_b##bits(uint32_t& count, decltype(POST_UPDATE)) { return __R::UpdateMask<uint##bits##_t>(count); }
__MASKS(8) __MASKS(16) __MASKS(32)
#undef __MASKS

#define __OF_LANES(...) template <__VA_ARGS__ typename R, typename T = __R::__Lane<R>> inline void
#define __MOVE template <__R::LoadDist Dist, typename R, typename T> inline void
__MOVE vlds(R& to, __ubuf__ T* p, int64_t offset, __Option<Dist>) { __R::__load_spread<Dist>(to, uint64_t(p + offset)); }
__MOVE vlds(R& even, R& odd, __ubuf__ T* p, int64_t offset, __Option<Dist>) { __R::__load_two<Dist>(even, odd, uint64_t(p + offset)); }
__MOVE vlds(R& to, __ubuf__ T*& p, int64_t step, __Option<Dist> dist, decltype(POST_UPDATE)) { vlds(to, p, 0, dist), p += step; }
__MOVE vlds(R& even, R& odd, __ubuf__ T*& p, int64_t step, __Option<Dist> dist, decltype(POST_UPDATE)) { vlds(even, odd, p, 0, dist), p += step; }
#undef __MOVE
#define __MOVE template <__R::StoreDist Dist, typename R, typename T> inline void
__MOVE vsts(R& from, __ubuf__ T* p, int64_t offset, __Option<Dist>, vector_bool mask) { __R::__store_spread<Dist>(from, uint64_t(p + offset), mask); }
__MOVE vsts(R& even, R& odd, __ubuf__ T* p, int64_t offset, __Option<Dist>, vector_bool) { __R::__store_two<Dist>(even, odd, uint64_t(p + offset)); }
__MOVE vsts(R& from, __ubuf__ T*& p, int64_t step, __Option<Dist> dist, vector_bool mask, decltype(POST_UPDATE)) { vsts(from, p, 0, dist, mask), p += step; }
#undef __MOVE

#define __MODE auto Mode = __R::MaskMergeMode::ZEROING,
#define __UNARY(name, Call) __OF_LANES(__MODE) name(R& to, R& a, vector_bool mask, __Option<Mode> = {}) { __R::Call<T, Mode>(to, a, mask); }
__UNARY(vabs, Abs) __UNARY(vrelu, Relu) __UNARY(vexp, Exp) __UNARY(vsqrt, Sqrt) __UNARY(vneg, Neg) __UNARY(vnot, Not) __UNARY(vln, Ln)
#undef __UNARY
#define __BINARY(name, Call) __OF_LANES(__MODE) name(R& to, R& a, R& b, vector_bool mask, __Option<Mode> = {}) { __R::Call<T, Mode>(to, a, b, mask); }
__BINARY(vadd, Add) __BINARY(vsub, Sub) __BINARY(vmul, Mul) __BINARY(vdiv, Div) __BINARY(vmax, Max) __BINARY(vmin, Min)
__BINARY(vand, And) __BINARY(vor, Or) __BINARY(vxor, Xor) __BINARY(vmula, MulAddDst) __BINARY(vmadd, MulDstAdd)
#undef __BINARY
#define __WITH_SCALAR(name, Call) \
    __OF_LANES(__MODE typename S,) name(R& to, R& a, S b, vector_bool mask, __Option<Mode> = {}) { __R::Call<T, S, Mode>(to, a, b, mask); }
__WITH_SCALAR(vadds, Adds) __WITH_SCALAR(vmuls, Muls) __WITH_SCALAR(vmaxs, Maxs) __WITH_SCALAR(vmins, Mins)
__WITH_SCALAR(vshls, ShiftLefts) __WITH_SCALAR(vshrs, ShiftRights) __WITH_SCALAR(vaxpy, Axpy) __WITH_SCALAR(vlrelu, LeakyRelu)
#undef __WITH_SCALAR
#define __REDUCTION(name, Call) __OF_LANES(__MODE) name(R& to, R& a, vector_bool mask, __Option<Mode> = {}) { __R::Call(to, a, mask); }
__REDUCTION(vcadd, ReduceSum) __REDUCTION(vcmax, ReduceMax) __REDUCTION(vcmin, ReduceMin) __REDUCTION(vcpadd, PairReduceSum)
__REDUCTION(vcgadd, ReduceSumWithDataBlock) __REDUCTION(vcgmax, ReduceMaxWithDataBlock) __REDUCTION(vcgmin, ReduceMinWithDataBlock)
#undef __REDUCTION
#define __COMPARISON(name, order) \
    __OF_LANES() vcmp_##name(vector_bool& to, R& a, R& b, vector_bool mask) { __R::Compare<T, AscendC::CMPMODE::order>(to, a, b, mask); } \
    __OF_LANES(typename S,) vcmps_##name(vector_bool& to, R& a, S b, vector_bool mask) { __R::Compares<T, AscendC::CMPMODE::order>(to, a, b, mask); }
__COMPARISON(eq, EQ) __COMPARISON(ne, NE) __COMPARISON(lt, LT) __COMPARISON(le, LE) __COMPARISON(gt, GT) __COMPARISON(ge, GE)
#undef __COMPARISON
__OF_LANES(typename S,) vbr(R& to, S value) { __R::Duplicate(to, value); }
__OF_LANES(__MODE typename S,) vdup(R& to, S value, vector_bool mask, __Option<Mode>) { __R::Duplicate<T, Mode>(to, value, mask); }
__OF_LANES(__MODE auto Part,) vdup(R& to, R& a, vector_bool mask, __Option<Part>, __Option<Mode>) { __R::Duplicate<T, Part, Mode>(to, a, mask); }
__OF_LANES(auto Order = __R::IndexOrder::INCREASE_ORDER, typename S,) vci(R& to, S start, __Option<Order> = {}) { __R::Arange<T, Order>(to, start); }
__OF_LANES() vsel(R& to, R& a, R& b, vector_bool mask) { __R::Select(to, a, b, mask); }
__OF_LANES(typename I,) vselr(R& to, R& a, I& index) { __R::Gather(to, a, index); }
__OF_LANES() vintlv(R& low, R& high, R& a, R& b) { __R::Interleave(low, high, a, b); }
__OF_LANES() vdintlv(R& even, R& odd, R& a, R& b) { __R::DeInterleave(even, odd, a, b); }
#undef __MODE

// Which options a conversion takes depends on its types, so each is found by its own.
template <typename Wanted, auto... Given> constexpr Wanted __option(Wanted otherwise) {
    ([&] { if constexpr (__is_same(decltype(Given), Wanted)) otherwise = Given; }(), ...);
    return otherwise;
}
template <auto... O> constexpr __R::CastTrait __trait = {
    __option<__R::RegLayout, O...>(__R::RegLayout::UNKNOWN), __option<__R::SatMode, O...>(__R::SatMode::UNKNOWN),
    __option<__R::MaskMergeMode, O...>(__R::MaskMergeMode::ZEROING), __option<AscendC::RoundMode, O...>(AscendC::RoundMode::UNKNOWN)};
__OF_LANES(auto... O, typename S,) vcvt(R& to, S& a, vector_bool mask, __Option<O>...) { __R::Cast<T, __R::__Lane<S>, __trait<O...>>(to, a, mask); }
#undef __OF_LANES

namespace pto {
using __R::MaskReg, __R::RegTensor;
template <typename T> inline MaskReg CreatePredicate(uint32_t& count) { return __R::UpdateMask<T>(count); }
}
#undef __R
#endif
