// The loads and stores of registers and masks.
// Only for a source that names Reg|MicroAPI|vlds|vsts

namespace AscendC::Reg {
#ifdef __FIRST_READING
enum class PostLiteral { POST_MODE_NORMAL, POST_MODE_UPDATE };
enum class DataCopyMode { DATA_BLOCK_COPY };
enum class MaskDist { DIST_NORM, DIST_US = 1, DIST_DS = 2, DIST_PACK = 1 };
enum class LoadDist {
    DIST_NORM, DIST_BRC_B8, DIST_BRC_B16, DIST_BRC_B32, DIST_US_B8 = 6, DIST_US_B16, DIST_DS_B8, DIST_DS_B16,
    DIST_DINTLV_B8 = 11, DIST_DINTLV_B16, DIST_UNPACK_B8, DIST_UNPACK_B16, DIST_BLK, DIST_E2B_B16, DIST_E2B_B32,
    DIST_UNPACK_B32, DIST_DINTLV_B32, DIST_UNPACK4_B8
};
enum class StoreDist {
    DIST_NORM_B8, DIST_NORM_B16, DIST_NORM_B32, DIST_FIRST_ELEMENT_B8, DIST_FIRST_ELEMENT_B16, DIST_FIRST_ELEMENT_B32,
    DIST_PACK_B16, DIST_PACK_B32, DIST_INTLV_B8, DIST_INTLV_B16, DIST_PACK_B64, DIST_INTLV_B32, DIST_PACK4_B32,
    DIST_NORM = 16
};

// For loads it has the number of the block that it holds. For stores, the translator notes which variable it is.
struct UnalignReg { bool __held; int64_t __block = -1; };
using UnalignRegForLoad = UnalignReg;
using UnalignRegForStore = UnalignReg;

struct AddrReg { int64_t __offset; };
template <typename T> inline AddrReg CreateAddrReg(uint16_t i, uint32_t a, uint16_t j = 0, uint32_t b = 0,
                                                   uint16_t k = 0, uint32_t c = 0, uint16_t l = 0, uint32_t d = 0) {
    return {(int64_t(i) * int32_t(a) + int64_t(j) * int32_t(b) + int64_t(k) * int32_t(c) + int64_t(l) * int32_t(d)) * int64_t(sizeof(T))};
}

// A whole register of this form has `Bytes` in memory, in elements of `Unit` bytes.
template <int Unit, int Bytes, int Alignment = 32, int IndexBytes = 0, typename R, typename... A>
void __load(R& to, const char* form, uint64_t address, const A&...);
template <int Unit, int Bytes, int Alignment = 32, int IndexBytes = 0, typename R, typename... A>
void __store(const R& from, const char* form, uint64_t address, const A&...);
template <int Unit, int Bytes, typename R> void __store_held(const R& from, uint64_t address, uint32_t count, bool& held);
void __flush(bool& held);

template <int Bytes> using __Unsigned = __Word<char[Bytes]>;
// The bytes of an element in memory, by the number of each distribution.
constexpr int __unit(LoadDist d) { return "-124--1212-1212124441"[int(d)] - '0'; }
constexpr int __unit(StoreDist d) { return "1241241212441"[int(d)] - '0'; }

template <LoadDist Dist, typename R> inline void __load_spread(R& to, uint64_t address) {
    using D = LoadDist;
    if constexpr (Dist == D::DIST_NORM) __load<sizeof(__Lane<R>), __bytes<R>>(to, "load", address);
    else if constexpr (Dist <= D::DIST_BRC_B32) __load<__unit(Dist), __unit(Dist), __unit(Dist)>(to, "broadcast", address);
    else if constexpr (Dist <= D::DIST_US_B16) __load<__unit(Dist), 128>(to, "load_repeat", address);
    else if constexpr (Dist <= D::DIST_DS_B16) {
        __Pair both;
        __load<__unit(Dist), 512>(both, "load", address);
        __lanewise<__Unsigned<__unit(Dist)>>(to, "unzip", both, 0);
    } else if constexpr (Dist == D::DIST_BLK) __load<1, 32>(to, "broadcast", address);
    else if constexpr (Dist == D::DIST_E2B_B16 || Dist == D::DIST_E2B_B32) {
        __load<__unit(Dist), 8 * __unit(Dist), 8 * __unit(Dist)>(to, "load_repeat", address);
    } else {
        static_assert(Dist != D::DIST_DINTLV_B8 && Dist != D::DIST_DINTLV_B16 && Dist != D::DIST_DINTLV_B32, "it fills two registers");
        __load<__unit(Dist), Dist == D::DIST_UNPACK4_B8 ? 64 : 128>(to, "load_unpack", address);
    }
}
template <LoadDist Dist, typename R> inline void __load_two(R& even, R& odd, uint64_t address) {
    __Pair both;
    __load<__unit(Dist), 512>(both, "load", address);
    __lanewise<__Unsigned<__unit(Dist)>>(even, "unzip", both, 0);
    __lanewise<__Unsigned<__unit(Dist)>>(odd, "unzip", both, 1);
}
template <StoreDist Dist, typename R> inline void __store_spread(R& from, uint64_t address, MaskReg& mask) {
    using D = StoreDist;
    if constexpr (Dist == D::DIST_NORM || (Dist <= D::DIST_NORM_B32 && sizeof(__Lane<R>) == 8)) {
        __store<sizeof(__Lane<R>), __bytes<R>>(from, "store", address, mask);
    } else if constexpr (Dist <= D::DIST_NORM_B32) __store<__unit(Dist), 256>(from, "store", address, mask);
    else if constexpr (Dist <= D::DIST_FIRST_ELEMENT_B32) __store<__unit(Dist), 256, __unit(Dist)>(from, "store_counted", address, 1u);
    else __store<__unit(Dist), Dist == D::DIST_PACK4_B32 ? 64 : 128>(from, "store", address, mask);
}
template <StoreDist Dist, typename R> inline void __store_two(R& even, R& odd, uint64_t address) {
    __Pair both;
    __lanewise<__Unsigned<__unit(Dist)>>(both, "zip", even, odd);
    __store<__unit(Dist), 512>(both, "store_counted", address, __int<512 / __unit(Dist)>);
}
template <MaskDist Dist> inline void __load_mask(MaskReg& mask, uint64_t address) {
    constexpr int bytes = Dist == MaskDist::DIST_NORM ? 32 : Dist == MaskDist::DIST_US ? 16 : 64;
    __Register bits;
    __load<1, bytes, bytes < 32 ? bytes : 32>(bits, "load", address);
    __compute(mask, "mask_of_bits", bits, 0, bytes);
}
template <MaskDist Dist> inline void __store_mask(MaskReg& mask, uint64_t address) {
    constexpr uint32_t bytes = Dist == MaskDist::DIST_NORM ? 32 : 16;
    __Register bits;
    __compute(bits, "bits_of_mask", mask, bytes);
    __store<1, 256, bytes>(bits, "store_counted", address, bytes);
}
template <PostLiteral Mode, typename T> inline uint64_t __stepped(__ubuf__ T*& pointer, int64_t count) {
    if constexpr (Mode == PostLiteral::POST_MODE_NORMAL) return uint64_t(pointer + count);
    pointer += count;
    return uint64_t(pointer - count);
}
template <typename T, typename R> inline void __unaligned_load(R& to, UnalignReg& u, uint64_t address, int64_t bytes) {
    __RequirePrimed(int64_t(address), u.__block);
    __load<sizeof(T), __bytes<R>, 1>(to, "load", address);
    u.__block = (int64_t(address) + bytes) / 32;
}
// The bytes that the last Squeeze has kept.
uint32_t __squeezed;

template <typename T = DefaultType, typename R> inline void Load(R& to, __ubuf__ T* p) {
    __load<sizeof(T), __bytes<R>, 1>(to, "load", uint64_t(p));
}
template <typename T = DefaultType, typename R> inline void Store(__ubuf__ T* p, R& from, uint32_t count = __bytes<R> / sizeof(T)) {
    __store<sizeof(T), __bytes<R>, 1>(from, "store_counted", uint64_t(p), count);
}
#endif

#define __LOAD __NAME(LoadAlign, DataCopy)
#define __STORE __NAME(StoreAlign, DataCopy)
#define __OF(...) template <typename T = DefaultType, __VA_ARGS__, typename R, typename = __Lane<R>> inline void
#define __UNALIGNED(...) template <typename T = DefaultType, __VA_ARGS__ typename R, typename = __Lane<R>> inline void
#define __UPDATING PostLiteral Mode = PostLiteral::POST_MODE_UPDATE,

__OF(LoadDist Dist = LoadDist::DIST_NORM) __LOAD(R& to, __ubuf__ T* p) { __load_spread<Dist>(to, uint64_t(p)); }
__OF(LoadDist Dist = LoadDist::DIST_NORM) __LOAD(R& to, __ubuf__ T* p, AddrReg a) { __load_spread<Dist>(to, uint64_t(p) + a.__offset); }
__OF(PostLiteral Mode, LoadDist Dist = LoadDist::DIST_NORM) __LOAD(R& to, __ubuf__ T*& p, int32_t step) {
    __load_spread<Dist>(to, __stepped<Mode>(p, step));
}
__OF(LoadDist Dist) __LOAD(R& even, R& odd, __ubuf__ T* p) { __load_two<Dist>(even, odd, uint64_t(p)); }
__OF(LoadDist Dist) __LOAD(R& even, R& odd, __ubuf__ T* p, AddrReg a) { __load_two<Dist>(even, odd, uint64_t(p) + a.__offset); }
__OF(PostLiteral Mode, LoadDist Dist) __LOAD(R& even, R& odd, __ubuf__ T*& p, int32_t step) {
    __load_two<Dist>(even, odd, __stepped<Mode>(p, step));
}
__OF(DataCopyMode) __LOAD(R& to, __ubuf__ T* p, uint32_t stride, MaskReg& mask) {
    __load<1, 256>(to, "load_blocks", uint64_t(p), stride, mask);
}
__OF(DataCopyMode, PostLiteral Mode) __LOAD(R& to, __ubuf__ T*& p, uint32_t stride, uint32_t step, MaskReg& mask) {
    __load<1, 256>(to, "load_blocks", __stepped<Mode>(p, int32_t(step) * int64_t(32 / sizeof(T))), stride, mask);
}

__OF(StoreDist Dist = StoreDist::DIST_NORM) __STORE(__ubuf__ T* p, R& from, MaskReg& mask) { __store_spread<Dist>(from, uint64_t(p), mask); }
__OF(StoreDist Dist = StoreDist::DIST_NORM) __STORE(__ubuf__ T* p, R& from, AddrReg a, MaskReg& mask) {
    __store_spread<Dist>(from, uint64_t(p) + a.__offset, mask);
}
__OF(PostLiteral Mode, StoreDist Dist = StoreDist::DIST_NORM) __STORE(__ubuf__ T*& p, R& from, int32_t step, MaskReg& mask) {
    __store_spread<Dist>(from, __stepped<Mode>(p, step), mask);
}
__OF(StoreDist Dist) __STORE(__ubuf__ T* p, R& even, R& odd, MaskReg&) { __store_two<Dist>(even, odd, uint64_t(p)); }
__OF(StoreDist Dist) __STORE(__ubuf__ T* p, R& even, R& odd, AddrReg a, MaskReg&) { __store_two<Dist>(even, odd, uint64_t(p) + a.__offset); }
__OF(DataCopyMode) __STORE(__ubuf__ T* p, R& from, uint32_t stride, MaskReg& mask) {
    __store<sizeof(T), 256>(from, "store_blocks", uint64_t(p), stride, mask);
}
__OF(DataCopyMode, PostLiteral Mode) __STORE(__ubuf__ T*& p, R& from, uint32_t stride, uint32_t step, MaskReg& mask) {
    __store<sizeof(T), 256>(from, "store_blocks", __stepped<Mode>(p, int32_t(step) * int64_t(32 / sizeof(T))), stride, mask);
}

#define __OF_MASK(...) template <typename T, __VA_ARGS__ MaskDist Dist = MaskDist::DIST_NORM> inline void
__OF_MASK() __LOAD(MaskReg& mask, __ubuf__ T* p) { __load_mask<Dist>(mask, uint64_t(p)); }
__OF_MASK() __LOAD(MaskReg& mask, __ubuf__ T* p, AddrReg a) { __load_mask<Dist>(mask, uint64_t(p) + a.__offset); }
__OF_MASK(PostLiteral Mode,) __LOAD(MaskReg& mask, __ubuf__ T*& p, int32_t bytes) {
    __load_mask<Dist>(mask, __stepped<Mode>(p, bytes / int32_t(sizeof(T))));
}
__OF_MASK() __STORE(__ubuf__ T* p, MaskReg& mask) { __store_mask<Dist>(mask, uint64_t(p)); }
__OF_MASK() __STORE(__ubuf__ T* p, MaskReg& mask, AddrReg a) { __store_mask<Dist>(mask, uint64_t(p) + a.__offset); }
__OF_MASK(PostLiteral Mode,) __STORE(__ubuf__ T*& p, MaskReg& mask, int32_t bytes) {
    __store_mask<Dist>(mask, __stepped<Mode>(p, bytes / int32_t(sizeof(T))));
}
#undef __OF_MASK
#undef __LOAD
#undef __STORE

#define __LOAD __NAME(LoadUnAlign, DataCopyUnAlign)
#define __STORE __NAME(StoreUnAlign, DataCopyUnAlign)
#define __POST __NAME(StoreUnAlignPost, DataCopyUnAlignPost)
template <typename T> inline void __NAME(LoadUnAlignPre, DataCopyUnAlignPre)(UnalignReg& u, __ubuf__ T* p, AddrReg a = {}) {
    u.__block = (int64_t(p) + a.__offset) / 32;
}
__UNALIGNED() __LOAD(R& to, UnalignReg& u, __ubuf__ T* p) { __unaligned_load<T>(to, u, uint64_t(p), __bytes<R>); }
__UNALIGNED(__UPDATING) __LOAD(R& to, UnalignReg& u, __ubuf__ T*& p, uint32_t step) {
    __unaligned_load<T>(to, u, __stepped<Mode>(p, step), step * sizeof(T));
}
__UNALIGNED() __LOAD(R& to, UnalignReg& u, __ubuf__ T*& p, AddrReg& a, uint32_t) {
    __unaligned_load<T>(to, u, uint64_t(p) + a.__offset, __bytes<R>);
}
__UNALIGNED(__UPDATING) __STORE(__ubuf__ T*& p, R& from, UnalignReg& u, uint32_t count) {
    __store_held<sizeof(T), __bytes<R>>(from, __stepped<PostLiteral::POST_MODE_UPDATE>(p, count), count, u.__held);
}
__UNALIGNED(__UPDATING) __STORE(__ubuf__ T*& p, R& from, UnalignReg& u, AddrReg& a) {
    __store_held<sizeof(T), __bytes<R>>(from, uint64_t(p) + a.__offset, __bytes<R> / sizeof(T), u.__held);
}
__UNALIGNED(__UPDATING) __STORE(__ubuf__ T* p, R& from, UnalignReg& u) {
    int64_t offset = __GetAr();
    __store_held<sizeof(T), 256>(from, uint64_t(p) + offset, __squeezed / sizeof(T), u.__held);
    if constexpr (Mode == PostLiteral::POST_MODE_UPDATE) __SetAr(offset + __squeezed);
}
template <typename T> inline void __STORE(__ubuf__ T*& p, MaskReg& mask, UnalignReg& u) {
    constexpr uint32_t bytes = 32 / sizeof(T);
    __Register bits;
    __compute(bits, "bits_of_mask", mask, bytes);
    __store_held<1, 256>(bits, __stepped<PostLiteral::POST_MODE_UPDATE>(p, bytes / sizeof(T)), bytes, u.__held);
}
template <typename T, PostLiteral Mode = PostLiteral::POST_MODE_UPDATE> inline void __POST(__ubuf__ T*& p, UnalignReg& u, int32_t step) {
    __flush(u.__held);
    __stepped<Mode>(p, step);
}
template <typename T> inline void __POST(__ubuf__ T*, UnalignReg& u, AddrReg = {}) { __flush(u.__held); }
#undef __LOAD
#undef __STORE
#undef __POST

template <typename = DefaultType, typename T, typename = DefaultType, typename R, typename I, typename = __Lane<R>>
inline void __NAME(Gather, DataCopyGather)(R& to, __ubuf__ T* p, I& index, MaskReg& mask) {
    __load<sizeof(T), __bytes<R> / sizeof(__Lane<R>) * sizeof(T), sizeof(T), sizeof(__Lane<I>)>(to, "gather", uint64_t(p), index, mask);
}
template <typename T = DefaultType, typename R, typename I> inline void __NAME(GatherB, DataCopyGatherB)(R& to, __ubuf__ T* p, I& index, MaskReg& mask) {
    __load<1, 256, 32, 4>(to, "gather_blocks", uint64_t(p), index, mask);
}
// The indices of bytes have 16 bits, and only every other byte is stored.
template <typename T = DefaultType, typename = DefaultType, typename R, typename I, typename = __Lane<R>>
inline void __NAME(Scatter, DataCopyScatter)(__ubuf__ T* p, R& from, I& index, MaskReg& mask) {
    __store<sizeof(T), sizeof(T) == 1 ? 128 : __bytes<R>, sizeof(T), sizeof(__Lane<I>)>(from, "scatter", uint64_t(p), index, mask);
}
#undef __OF
#undef __UNALIGNED
#undef __UPDATING
}
