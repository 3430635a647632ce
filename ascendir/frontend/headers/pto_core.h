// The types of PTO's library. A tile is its address and its valid shape, and each call on it
// becomes a `pto.alloc_tile` of those.
// Only for a source that names pto/

#ifdef __FIRST_READING
#define AICORE __MARK("aicore")
#define PTO_INLINE inline
#define PTO_INST inline
#define PTO_INTERNAL inline
#define PTO_ASSERT(...)
#define PTO_STATIC_ASSERT(...) static_assert(__VA_ARGS__)
#define PTO_AIV_ATTR
#define __tf__
#define __in__
#define __out__
#define __cce_get_tile_ptr(pointer) (pointer)
#if __NPU_ARCH__ == 2201
#define PTO_NPU_ARCH_A2A3
#define PTO_UBUF_SIZE_BYTES (192u << 10)
#define PTO_L0C_SIZE_BYTES (128u << 10)
#else
#define PTO_NPU_ARCH_A5
#define PTO_UBUF_SIZE_BYTES (256u << 10)
#define PTO_L0C_SIZE_BYTES (256u << 10)
#endif
#define PTO_CBUF_SIZE_BYTES (512u << 10)
#define PTO_L0A_SIZE_BYTES (64u << 10)
#define PTO_L0B_SIZE_BYTES (64u << 10)

namespace pto {
using ::int4b_t;
constexpr int DYNAMIC = -1;
constexpr int REPEAT_BYTE = 256, REPEAT_MAX = 255, REPEAT_STRIDE_MAX = 255, BLOCK_BYTE_SIZE = 32, BLOCK_LEN = 16;
constexpr int CUBE_BLOCK_SIZE = 512, C0_SIZE_BYTE = 32, FRACTAL_NZ_ROW = 16, MX_ROW_LEN = 16, MX_COL_LEN = 2;
constexpr uint32_t TMP_UB_SIZE = 8 << 10, TMP_UB_OFFSET = 184 << 10;
constexpr uint64_t BLOCK_MAX_PER_REPEAT = 8, MASK_LEN = 64;
namespace GlobalTensorDim { constexpr int DIM_0 = 0, DIM_1 = 1, DIM_2 = 2, DIM_3 = 3, DIM_4 = 4, TOTAL_DIM = 5; }
namespace TileConfig {
constexpr int alignedSize = 32, fixedRowSize = 16, fixedColSize = 16;
constexpr int fractalABSize = 512, fractalCSize = 1024, fractalMxSize = 32;
}

enum class TileType { Vec, Mat, Left, Right, Acc, Bias, Scaling, ScaleLeft, ScaleRight };
enum class BLayout { RowMajor, ColMajor };
enum class SLayout { NoneBox, RowMajor, ColMajor };
enum class PadValue : uint64_t { Null, Zero, Max, Min };
enum class CompactMode { Null, Normal, RowPlusOne };
enum class Layout { ND, DN, NZ, MX_A_ND, MX_A_DN, MX_A_ZZ, MX_B_ND, MX_B_DN, MX_B_NN };
template <typename E> constexpr bool __is_up_to(E value, E last) { return uint64_t(value) <= uint64_t(last); }

// Fewer than five arguments are those of the dynamic dimensions.
#define __FIVE(Name, member, constants) \
    template <int64_t A = DYNAMIC, int64_t B = DYNAMIC, int64_t C = DYNAMIC, int64_t D = DYNAMIC, int64_t E = DYNAMIC> \
    struct Name { \
        static constexpr int64_t constants[5] = {A, B, C, D, E}; \
        int64_t member[5]; \
        Name() : member{A < 0 ? 1 : A, B < 0 ? 1 : B, C < 0 ? 1 : C, D < 0 ? 1 : D, E < 0 ? 1 : E} {} \
        Name(int64_t a, int64_t b, int64_t c, int64_t d, int64_t e) \
            : member{A < 0 ? a : A, B < 0 ? b : B, C < 0 ? c : C, D < 0 ? d : D, E < 0 ? e : E} {} \
        Name(int64_t a, int64_t b = 1, int64_t c = 1, int64_t d = 1) : Name( \
            a, A < 0 ? b : a, __nth<(A < 0) + (B < 0)>(a, b, c, d), __nth<(A < 0) + (B < 0) + (C < 0)>(a, b, c, d), \
            __nth<(A < 0) + (B < 0) + (C < 0) + (D < 0)>(a, b, c, d)) {} \
    };
template <int N> constexpr int64_t __nth(int64_t a, int64_t b, int64_t c, int64_t d) { return N == 0 ? a : N == 1 ? b : N == 2 ? c : d; }
__FIVE(Shape, shape, staticShape)
__FIVE(Stride, stride, staticStride)
#undef __FIVE

// How a layout spreads a matrix over the five dimensions. What follows from a dynamic length is dynamic.
template <typename T, Layout L> struct __Spread {
    static constexpr bool isLeft = L <= Layout::MX_A_ZZ, isMx = L >= Layout::MX_A_ND;
    static constexpr bool isBoxed = L == Layout::NZ || L == Layout::MX_A_ZZ || L == Layout::MX_B_NN;
    static constexpr int64_t line = isMx ? 2 : 32 / sizeof(T);
    template <bool Static> static constexpr int64_t over(int64_t n, int64_t by) { return Static && n < 0 ? DYNAMIC : n / by; }
    template <bool Static> static constexpr int64_t times(int64_t n, int64_t by) { return Static && (n < 0 || by < 0) ? DYNAMIC : n * by; }
    template <int N, bool S> static constexpr int64_t shape(int64_t rows, int64_t cols) {
        if constexpr (L == Layout::NZ) return N == 0 ? 1 : N == 1 ? over<S>(cols, line) : N == 2 ? over<S>(rows, 16) : N == 3 ? 16 : line;
        else if constexpr (!isMx) return N == 3 ? rows : N == 4 ? cols : 1;
        else {
            int64_t outer = isLeft ? rows : cols, pairs = over<S>(isLeft ? cols : rows, 2);
            if constexpr (N == 0 || N == 4) return N == 0 ? 1 : 2;
            else if constexpr (isBoxed) return N == 1 ? over<S>(outer, 16) : N == 2 ? pairs : 16;
            else return N == 1 ? 1 : (N == 2) == (L == Layout::MX_A_ND || L == Layout::MX_B_DN) ? outer : pairs;
        }
    }
    template <int N, bool S> static constexpr int64_t stride(int64_t rows, int64_t cols) {
        if constexpr (L == Layout::DN && N >= 3) return N == 3 ? 1 : rows;
        else if constexpr (N == 4) return 1;
        else if constexpr (N == 0 || (N < 3 && !isMx && !isBoxed)) return times<S>(rows, cols);
        else return times<S>(shape<N + 1, S>(rows, cols), stride<N + 1, S>(rows, cols));
    }
};
#define __OF_MATRIX(Name, Base, part) \
    template <typename T, int64_t R = DYNAMIC, int64_t C = DYNAMIC, Layout L = Layout::ND, typename S = __Spread<T, L>> \
    struct Name : Base<S::template part<0, true>(R, C), S::template part<1, true>(R, C), S::template part<2, true>(R, C), \
                       S::template part<3, true>(R, C), S::template part<4, true>(R, C)> { \
        using Parent = typename Name::Base; \
        Name() {} \
        explicit Name(int64_t a) : Parent(a) {} \
        Name(int64_t a, int64_t b, int64_t c, int64_t d, int64_t e) : Parent(a, b, c, d, e) {} \
        Name(int64_t r, int64_t c) : Parent(S::template part<0, false>(r, c), S::template part<1, false>(r, c), \
            S::template part<2, false>(r, c), S::template part<3, false>(r, c), S::template part<4, false>(r, c)) {} \
    };
__OF_MATRIX(TileShape2D, Shape, shape)
__OF_MATRIX(BaseShape2D, Stride, stride)
#undef __OF_MATRIX

inline namespace __tiles {
template <typename T, typename Shape_, typename Stride_, Layout Layout_ = Layout::ND> struct GlobalTensor {
    static_assert(__is_up_to(Layout_, Layout::MX_B_NN), "no such Layout");
    using Shape = Shape_;
    using Stride = Stride_;
    using DType = std::remove_cv_t<T>;
    using RawDType = DType;
    static constexpr Layout layout = Layout_;
    static constexpr const int64_t (&staticShape)[5] = Shape::staticShape, (&staticStride)[5] = Stride::staticStride;
    DType* data_;
    Shape shape_;
    Stride stride_;
    GlobalTensor(DType* data = nullptr) : data_(data) {}
    GlobalTensor(DType* data, const Shape& shape, const Stride& stride = {}) : data_(data), shape_(shape), stride_(stride) {}
    DType* data() const { return data_; }
    int64_t GetShape(int dim) const { return shape_.shape[dim]; }
    int64_t GetStride(int dim) const { return stride_.stride[dim]; }
    template <int Dim> static constexpr int64_t GetShape() { return Shape::staticShape[Dim]; }
    template <int Dim> static constexpr int64_t GetStride() { return Stride::staticStride[Dim]; }
    template <int... Dims, typename... N> void SetShape(N... lengths) { (void(shape_.shape[Dims] = lengths), ...); }
    template <int... Dims, typename... N> void SetStride(N... steps) { (void(stride_.stride[Dims] = steps), ...); }
};

template <TileType L, typename T> using __Pointer = std::conditional_t<L == TileType::Vec, __ubuf__ T*,
    std::conditional_t<L == TileType::Mat, __cbuf__ T*, std::conditional_t<L == TileType::Acc, __cc__ T*,
    std::conditional_t<L == TileType::Left || L == TileType::ScaleLeft, __ca__ T*,
    std::conditional_t<L == TileType::Right || L == TileType::ScaleRight, __cb__ T*, __fbuf__ T*>>>>>;

struct __Alias {};
#ifdef __PTO_AUTO__
// The compiler places these tiles. Here each memory is a stack of those that are in scope.
uint32_t __tops[9] = {};
void __beyond_memory();
template <TileType L, uint32_t Bytes> struct __Storage {
    static constexpr uint32_t room = L == TileType::Vec ? PTO_UBUF_SIZE_BYTES : L == TileType::Mat ? PTO_CBUF_SIZE_BYTES
        : L == TileType::Acc ? PTO_L0C_SIZE_BYTES : PTO_L0A_SIZE_BYTES;
    uint32_t __start = __tops[int(L)];
    __Storage() { if ((__tops[int(L)] += Bytes + -Bytes % (L == TileType::Vec ? 32 : 512)) > room) __beyond_memory(); }
    __Storage(const __Storage&) {}
    __Storage(__Alias) {}
    ~__Storage() { __tops[int(L)] = __start; }
};
#endif

template <TileType Loc_, typename T, int Rows_, int Cols_, BLayout BFractal_ = BLayout::RowMajor, int ValidRow_ = Rows_,
          int ValidCol_ = Cols_, SLayout SFractal_ = SLayout::NoneBox, int SFractalSize_ = 512, PadValue PadVal_ = PadValue::Null,
          CompactMode Compact_ = CompactMode::Null>
struct Tile {
    static_assert(__is_up_to(Loc_, TileType::ScaleRight), "no such TileType");
    static_assert(__is_up_to(BFractal_, BLayout::ColMajor) && __is_up_to(SFractal_, SLayout::ColMajor), "no such layout");
    static_assert(SFractalSize_ == 32 || SFractalSize_ == 512 || SFractalSize_ == 1024, "a fractal has 32, 512 or 1024 bytes");
    static_assert(__is_up_to(PadVal_, PadValue::Min), "a PadValue of the author's own");
    static_assert(__is_up_to(Compact_, CompactMode::RowPlusOne), "no such CompactMode");
    using DType = T;
    using TileDType = __Pointer<Loc_, T>;
    static constexpr TileType Loc = Loc_;
    static constexpr BLayout BFractal = BFractal_;
    static constexpr SLayout SFractal = SFractal_;
    static constexpr PadValue PadVal = PadVal_;
    static constexpr CompactMode Compact = Compact_;
    static constexpr bool isRowMajor = BFractal == BLayout::RowMajor, isBoxedLayout = SFractal != SLayout::NoneBox;
    static constexpr bool isInnerRowMajor = SFractal == SLayout::RowMajor, isInnerColMajor = SFractal == SLayout::ColMajor;
    static constexpr int Rows = Rows_, Cols = Cols_, ValidRow = ValidRow_, ValidCol = ValidCol_, Numel = Rows * Cols;
    static constexpr int RowStride = isRowMajor ? Cols : 1, ColStride = isRowMajor ? 1 : Rows, SFractalSize = SFractalSize_;
    static constexpr int __line = SFractalSize == 1024 ? 16 : SFractalSize / 16 / sizeof(T);
    static constexpr int InnerRows = isInnerRowMajor ? 16 : isInnerColMajor ? __line : 1;
    static constexpr int InnerCols = isInnerRowMajor ? __line : isInnerColMajor ? 16 : 1, InnerNumel = InnerRows * InnerCols;

#ifdef __PTO_AUTO__
    __Storage<Loc_, (Numel + (Compact == CompactMode::RowPlusOne ? (isRowMajor ? Rows : Cols) : 0)) * sizeof(T)> __storage;
    TileDType data_ = TileDType(uint64_t(__storage.__start));
    Tile(TileDType data, __Alias alias) : __storage(alias), data_(data) {}
#else
    TileDType data_;
    Tile(TileDType data, __Alias) : data_(data) {}
#endif
    unsigned RowMaskInternal, ColMaskInternal;
    Tile() {}
    Tile(unsigned valid) : RowMaskInternal(valid), ColMaskInternal(valid) {
        static_assert((ValidRow < 0) != (ValidCol < 0), "one length is for a tile with one dynamic dimension");
    }
    Tile(unsigned rows, unsigned cols) : RowMaskInternal(rows), ColMaskInternal(cols) {}
    TileDType& data() { return data_; }
    const TileDType& data() const { return data_; }
    template <int N = ValidRow> static constexpr std::enable_if_t<N != DYNAMIC, unsigned> GetValidRow() { return N; }
    template <int N = ValidCol> static constexpr std::enable_if_t<N != DYNAMIC, unsigned> GetValidCol() { return N; }
    template <int N = ValidRow> std::enable_if_t<N == DYNAMIC, unsigned> GetValidRow() const { return RowMaskInternal; }
    template <int N = ValidCol> std::enable_if_t<N == DYNAMIC, unsigned> GetValidCol() const { return ColMaskInternal; }
    void SetValidRow(unsigned rows) { RowMaskInternal = rows; }
    void SetValidCol(unsigned cols) { ColMaskInternal = cols; }
    void SetValidShape(unsigned rows, unsigned cols) { RowMaskInternal = rows, ColMaskInternal = cols; }
    T GetValue(uint32_t offset) const;
    void SetValue(uint32_t offset, T value) const;
};
}

#define __TILE_OF(Name, loc, outer, inner, size) \
    template <typename T, int R, int C, int ValidR = R, int ValidC = C> \
    using Name = Tile<TileType::loc, T, R, C, outer, ValidR, ValidC, SLayout::inner, size>; \
    template <typename T, int R, int C, int ValidR = R, int ValidC = C> \
    using Name##Compact = Tile<TileType::loc, T, R, C, outer, ValidR, ValidC, SLayout::inner, size, PadValue::Null, CompactMode::Normal>;
__TILE_OF(TileLeft, Left, __NPU_ARCH__ == 2201 ? BLayout::RowMajor : BLayout::ColMajor, RowMajor, 512)
__TILE_OF(TileRight, Right, BLayout::RowMajor, ColMajor, 512)
__TILE_OF(TileAcc, Acc, BLayout::ColMajor, RowMajor, 1024)
__TILE_OF(TileLeftScale, ScaleLeft, BLayout::RowMajor, RowMajor, 32)
__TILE_OF(TileRightScale, ScaleRight, BLayout::ColMajor, ColMajor, 32)
#undef __TILE_OF

template <typename T, typename = void> constexpr bool is_tile_data_v = false;
template <typename T> constexpr bool is_tile_data_v<T, std::void_t<typename T::TileDType>> = true;
template <typename T, typename = void> constexpr bool is_global_data_v = false;
template <typename T> constexpr bool is_global_data_v<T, std::void_t<typename T::RawDType>> = true;

struct RecordEvent {};
struct __Event {};
struct MrgSortExecutedNumList { uint16_t mrgSortList0, mrgSortList1, mrgSortList2, mrgSortList3; };
template <typename A> inline void __await(A& argument) { if constexpr (__is_base_of(__Event, A)) argument.Wait(); }
// The first `options` of the arguments are those of the call's template.
template <typename... A> void __tile_op(const char* name, int options, const A&...);
#ifdef __PTO_AUTO__
#define __AFTER_OP pipe_barrier(PIPE_ALL);
#else
#define __AFTER_OP
#endif
#include "generated_tile_ops.h"
#undef __AFTER_OP

template <typename T, typename A> inline void TASSIGN(T& object, A address) {
    if constexpr (is_global_data_v<T>) object.data_ = address;
#ifndef __PTO_AUTO__
    else object.data_ = typename T::TileDType(uint64_t(address));
#endif
}
template <size_t Address, typename T> inline void TASSIGN(T& tile) { TASSIGN(tile, Address); }
template <typename D, typename S, typename... E> inline RecordEvent TRESHAPE(D& dst, S& src, E&... events) {
    (events.Wait(), ...);
    dst.data_ = typename D::TileDType(uint64_t(src.data_));
    return {};
}
template <typename D, typename S, typename... E> inline RecordEvent TSUBVIEW(D& dst, S& src, uint32_t row, uint32_t col, E&... events) {
    (events.Wait(), ...);
    dst.data_ = typename D::TileDType(uint64_t(src.data_ + (row * S::RowStride + col * S::ColStride)));
    return {};
}
template <typename T> inline uint64_t GetScaleAddr(T* factor) { return uint64_t(factor) / 16; }
template <typename D, typename S> inline RecordEvent TGET_SCALE_ADDR(D& dst, S& src) {
    dst.data_ = typename D::TileDType(GetScaleAddr(src.data_));
    return {};
}

inline void SetContinuousMask(unsigned n) { set_vector_mask(n > 64 ? ~0ul >> (128 - n) : 0, n < 64 ? (1ul << n) - 1 : ~0ul); }
inline void SetVectorCount(uint64_t n) { set_vector_mask(0, n); }
template <typename T> inline void SetContMaskByDType(unsigned n) { SetContinuousMask(n); }
template <typename T> inline void SetFullVecMaskByDType() { set_vector_mask(-1, -1); }
using AscendC::CeilDivision;
inline uint32_t CeilAlignment(uint32_t a, uint32_t b) { return b == 0 ? 0 : (a + b - 1) / b * b; }
}
namespace cce { using ::printf; }
#endif
