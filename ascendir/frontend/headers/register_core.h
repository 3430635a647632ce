// The types of register-level Ascend C, and the few calls from which its others are made.
// Only for a source that names Reg|MicroAPI|vlds|vsts|__VEC_SCOPE__|asc_vf_call|VF_CALL|SpecialPurposeReg

#ifdef __FIRST_READING
#define __VEC_SCOPE__ if (__vector_scope())
bool __vector_scope();
template <auto Function, typename... A> inline void asc_vf_call(A&&... arguments) { __VEC_SCOPE__ { Function(arguments...); } }

namespace AscendC {
using ::asc_vf_call;
template <auto Function, typename... A> inline void VF_CALL(A&&... arguments) { __VEC_SCOPE__ { Function(arguments...); } }

enum class SpecialPurposeReg { AR = 74 };
template <SpecialPurposeReg> inline int64_t GetSpr() { return __GetAr(); }
template <SpecialPurposeReg> inline void ClearSpr() { __SetAr(0); }

namespace Reg {
using AscendC::GetSpr, AscendC::ClearSpr, AscendC::ReduceType;
enum class RegLayout { UNKNOWN = -1, ZERO, ONE, TWO, THREE };
enum class SatMode { UNKNOWN = -1, NO_SAT, SAT };
enum class MaskMergeMode { UNKNOWN, MERGING, ZEROING };
enum class HighLowPart { LOWEST, HIGHEST };
enum class MaskPattern { ALL, VL1, VL2, VL3, VL4, VL8, VL16, VL32, VL64, VL128, M3, M4, H, Q, ALLF = 15 };
enum class MemType { VEC_STORE, VEC_LOAD, SCALAR_STORE, SCALAR_LOAD, VEC_ALL, SCALAR_ALL };
struct DefaultType {};

using MaskReg = unsigned _BitInt(256);
using __Pair = unsigned _BitInt(4096);
// The members are those of a base without a template, so a cast of a reference keeps them.
struct __Register { unsigned _BitInt(2048) __lanes; };
struct __Registers { __Register reg[2]; };
struct RegTrait { int REG_NUM = 1; };
constexpr RegTrait RegTraitNumOne = {1}, RegTraitNumTwo = {2};
template <typename T, const RegTrait& Trait = RegTraitNumOne>
struct RegTensor : std::conditional_t<Trait.REG_NUM == 1, __Register, __Registers> {
    using ActualT = T;
    static constexpr RegTrait trait = Trait;
    static constexpr int REG_NUM = Trait.REG_NUM;
};
template <typename R> using __Lane = typename R::ActualT;
template <typename R> constexpr int __bytes = VECTOR_REG_WIDTH * R::REG_NUM;
template <auto V> constexpr int __int = int(V);

// Each gives `to` the result of an `aicore.intrinsic` on lanes of the types T and U.
template <typename T = void, typename U = void, typename R, typename... A> void __compute(R& to, const char*, const A&...);
template <typename T = void, typename U = void, typename R, typename... A> void __lanewise(R& to, const char*, const A&...);
// Its last argument is a mask. If it merges, the lanes outside that stay as they are.
template <bool Merges, typename T, typename U = void, typename R, typename... A> void __masked(R& to, const char*, const A&...);
uint32_t __saturating_sub(uint32_t, uint32_t);
void __barrier(int source, int target);

template <MemType Source, MemType Target> inline void LocalMemBar() { __barrier(__int<Source>, __int<Target>); }

template <typename T, const RegTrait& Trait = RegTraitNumOne> inline MaskReg UpdateMask(uint32_t& count) {
    constexpr uint32_t lanes = VECTOR_REG_WIDTH * Trait.REG_NUM / sizeof(T);
    MaskReg mask;
    __compute(mask, "mask_first", count, lanes);
    count = __saturating_sub(count, lanes);
    return mask;
}
template <typename T, MaskPattern Pattern = MaskPattern::ALL, const RegTrait& Trait = RegTraitNumOne> inline MaskReg CreateMask() {
    constexpr uint32_t lanes = VECTOR_REG_WIDTH * Trait.REG_NUM / sizeof(T), n = uint32_t(Pattern);
    constexpr uint32_t count = n == 0 ? lanes : n <= 4 ? n : n <= 9 ? 1 << (n - 2) : n <= 11 ? n - 7 : n <= 13 ? lanes >> (n - 11) : 0;
    MaskReg mask;
    __compute(mask, n == 10 || n == 11 ? "mask_every" : "mask_first", count, lanes);
    return mask;
}
}
namespace MicroAPI = Reg;
}

// The calls that were renamed are declared once in each reading.
#define __NAME(current, former) current
#else
#undef __NAME
#define __NAME(current, former) former
#endif
