// The host side of Matmul, softmax and the elementwise routines.
// The vendor's functions search for a fast tiling.
// Ours give a simple valid one, and say so.

namespace ge {
class Shape {
    std::vector<int64_t> __dims;
public:
    Shape() {}
    explicit Shape(const std::vector<int64_t>& dims) : __dims(dims) {}
    size_t GetDimNum() const { return __dims.size(); }
    int64_t GetDim(size_t n) const { return n < __dims.size() ? __dims[n] : 0; }
    std::vector<int64_t> GetDims() const { return __dims; }
    int64_t GetShapeSize() const { return std::accumulate(__dims.begin(), __dims.end(), int64_t(!__dims.empty()), std::multiplies<>()); }
};
}

#define __SOFTMAX_FIELDS(F) \
    F(srcM) F(srcK) F(srcSize) F(outMaxM) F(outMaxK) F(outMaxSize) F(splitM) F(splitK) F(splitSize) \
    F(reduceM) F(reduceK) F(reduceSize) F(rangeM) F(tailM) F(tailSplitSize) F(tailReduceSize)
// Each comes as a plain struct, and as one with getters and setters.
#define __LIBRARY_TILING(N, FIELDS, PLAIN, WRAPPED) \
    namespace AscendC::tiling { struct N { FIELDS(PLAIN) }; } \
    namespace optiling { BEGIN_TILING_DATA_DEF(N) FIELDS(WRAPPED) END_TILING_DATA_DEF }
#define __SIGNED(name) int32_t name = 0;
#define __SIGNED_FIELD(name) TILING_DATA_FIELD_DEF(int32_t, name)
#define __UNSIGNED(name) uint32_t name = 0;
#define __UNSIGNED_FIELD(name) TILING_DATA_FIELD_DEF(uint32_t, name)
__LIBRARY_TILING(TCubeTiling, __CUBE_FIELDS, __SIGNED, __SIGNED_FIELD)
__LIBRARY_TILING(SoftMaxTiling, __SOFTMAX_FIELDS, __UNSIGNED, __UNSIGNED_FIELD)
__LIBRARY_TILING(LogSoftMaxTiling, __SOFTMAX_FIELDS, __UNSIGNED, __UNSIGNED_FIELD)
#ifdef __HAS_KERNEL_TILINGS
using AscendC::tiling::TCubeTiling, AscendC::tiling::SoftMaxTiling, AscendC::tiling::LogSoftMaxTiling;
#endif

namespace matmul_tiling {
enum class TPosition { GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, LCM = VECCALC, SPM, SHM = SPM, TSCM, MAX };
enum class CubeFormat { ND, NZ, ZN, ZZ, NN, ND_ALIGN, SCALAR, VECTOR };
enum class MatrixTraverse { NOSET, FIRSTM, FIRSTN };
enum class DequantType { SCALAR, TENSOR };
enum class DataType {
    DT_FLOAT, DT_FLOAT16, DT_INT8, DT_INT32, DT_UINT8, DT_INT16 = 6, DT_UINT16, DT_UINT32, DT_INT64, DT_UINT64, DT_DOUBLE, DT_BOOL,
    DT_BF16 = 27, DT_UNDEFINED, DT_INT4, DT_BFLOAT16 = 33, DT_HIFLOAT8, DT_FLOAT8_E5M2, DT_FLOAT8_E4M3FN, DT_MAX = 42
};
struct PlatformInfo { platform_ascendc::SocVersion socVersion; uint64_t l1Size = 0, l0CSize = 0, ubSize = 0, l0ASize = 0, l0BSize = 0; };

class MatmulApiTiling {
protected:
    AscendC::tiling::TCubeTiling __made;
    int32_t __cores = 1, __m = 0, __n = 0, __k = 0, __base[3] = {-1, -1, -1}, __single[3] = {-1, -1, -1};
    static int32_t __or(int32_t given, int32_t otherwise) { return given > 0 ? given : otherwise; }
public:
    MatmulApiTiling() {}
    explicit MatmulApiTiling(const platform_ascendc::PlatformAscendC&) {}
    explicit MatmulApiTiling(const PlatformInfo&) {}
    int32_t SetAType(TPosition, CubeFormat, DataType, bool = false) { return 0; }
    int32_t SetBType(TPosition, CubeFormat, DataType, bool = false) { return 0; }
    int32_t SetCType(TPosition, CubeFormat, DataType) { return 0; }
    int32_t SetBiasType(TPosition, CubeFormat, DataType) { return 0; }
    int32_t SetDequantType(DequantType) { return 0; }
    int32_t SetBufferSpace(int32_t = -1, int32_t = -1, int32_t = -1, int32_t = -1) { return 0; }
    int32_t SetShape(int32_t m, int32_t n, int32_t k) { return __m = m, __n = n, __k = k, 0; }
    int32_t SetOrgShape(int32_t m, int32_t n, int32_t ka, int32_t kb) { return __made.M = m, __made.N = n, __made.Ka = ka, __made.Kb = kb, 0; }
    int32_t SetOrgShape(int32_t m, int32_t n, int32_t k) { return SetOrgShape(m, n, k, k); }
    int32_t SetBias(bool has = false) { return __made.isBias = has, 0; }
    int32_t EnableBias(bool has = false) { return SetBias(has); }
    int32_t SetFixSplit(int32_t m = -1, int32_t n = -1, int32_t k = -1) { return __base[0] = m, __base[1] = n, __base[2] = k, 0; }
    int32_t SetTraverse(MatrixTraverse order) { return __made.iterateOrder = order == MatrixTraverse::FIRSTN, 0; }
    int32_t GetBaseM() const { return __made.baseM; }
    int32_t GetBaseN() const { return __made.baseN; }
    int32_t GetBaseK() const { return __made.baseK; }

    // The cores share the rows. 128 x 128 x 64 fits L0 twice over, for factors of any type.
    template <typename Tiling> int64_t GetTiling(Tiling& tiling) {
        using Ops::Base::CeilAlign, Ops::Base::CeilDiv;
        __host::answer_ourselves("Matmul");
        auto& t = __made;
        int32_t m = __or(__m, t.M), n = __or(__n, t.N), k = __or(__k, t.Ka);
        if (m <= 0 || n <= 0 || k <= 0 || __cores <= 0) return -1;
        t.M = __or(t.M, m), t.N = __or(t.N, n), t.Ka = __or(t.Ka, k), t.Kb = __or(t.Kb, k);
        t.singleCoreM = __or(__single[0], std::min(m, CeilAlign(CeilDiv(m, __cores), __or(__base[0], 16))));
        t.singleCoreN = __or(__single[1], n), t.singleCoreK = __or(__single[2], k);
        t.usedCoreNum = CeilDiv(m, t.singleCoreM) * CeilDiv(n, t.singleCoreN);
        t.baseM = __or(__base[0], std::min(128, CeilAlign(t.singleCoreM, 16)));
        t.baseN = __or(__base[1], std::min(128, CeilAlign(t.singleCoreN, 16)));
        t.baseK = __or(__base[2], std::min(std::max(t.baseM, t.baseN) > 128 ? 32 : 64, CeilAlign(t.singleCoreK, 32)));
        t.depthA1 = t.depthB1 = 2;
        t.stepM = t.stepN = t.stepKa = t.stepKb = t.dbL0A = t.dbL0B = t.dbL0C = 1;
        t.batchM = t.batchN = t.singleBatchM = t.singleBatchN = 1;
        t.shareL1Size = __host::platform("l1"), t.shareL0CSize = __host::platform("l0c");
        return memcpy(&tiling, &t, sizeof(t)), 0;
    }
};
struct MultiCoreMatmulTiling : MatmulApiTiling {
    using MatmulApiTiling::MatmulApiTiling;
    int32_t SetDim(int32_t cores) { return __cores = cores, 0; }
    int32_t SetSingleShape(int32_t m = -1, int32_t n = -1, int32_t k = -1) { return __single[0] = m, __single[1] = n, __single[2] = k, 0; }
};
}

namespace AscendC {
inline uint32_t __softmax_row_bytes(const ge::Shape& shape) { return 8 * shape.GetDim(shape.GetDimNum() - 1) + 512; }
inline uint32_t __softmax_bytes(const ge::Shape& shape) { return shape.GetShapeSize() / shape.GetDim(shape.GetDimNum() - 1) * __softmax_row_bytes(shape); }
// It takes as many rows at a time as the scratch holds.
template <typename Tiling> void SoftMaxTilingFunc(const ge::Shape& shape, uint32_t element, uint32_t scratch, Tiling& tiling) {
    __host::answer_ourselves("softmax");
    uint32_t k = shape.GetDim(shape.GetDimNum() - 1), m = shape.GetShapeSize() / k, block = 32 / element;
    uint32_t rows = std::clamp(scratch / __softmax_row_bytes(shape), 1U, m), tail = m % rows;
    tiling::SoftMaxTiling made{m, k, m * k, m, block, m * block, rows, k, rows * k, rows, block, rows * block, m / rows, tail, tail * k, tail * block};
    memcpy(&tiling, &made, sizeof(made));
}
template <typename Tiling> void LogSoftMaxTilingFunc(const ge::Shape& shape, uint32_t element, uint32_t scratch, Tiling& tiling) { SoftMaxTilingFunc(shape, element, scratch, tiling); }
template <typename Tiling> void SoftMaxFlashV2TilingFunc(const ge::Shape& shape, uint32_t, uint32_t element, uint32_t scratch, Tiling& tiling, bool, bool = false, bool = false) {
    SoftMaxTilingFunc(shape, element, scratch, tiling);
}
#define __SCRATCH_SIZES(name) \
    template <typename... A> uint32_t Get##name##MinTmpSize(const ge::Shape& shape, A...) { return __host::answer_ourselves("softmax"), __softmax_row_bytes(shape); } \
    template <typename... A> uint32_t Get##name##MaxTmpSize(const ge::Shape& shape, A...) { return __host::answer_ourselves("softmax"), __softmax_bytes(shape); }
__SCRATCH_SIZES(SoftMax) __SCRATCH_SIZES(LogSoftMax) __SCRATCH_SIZES(SoftMaxFlashV2)
}

#define __ROUTINE(name) namespace AscendC { \
    inline void Get##name##MaxMinTmpSize(const ge::Shape& shape, uint32_t element, uint32_t& most, uint32_t& least) { \
        most = __host::scratch(#name, element, shape.GetShapeSize()), least = __host::scratch(#name, element, 1); \
    } \
    inline void Get##name##MaxMinTmpSize(const ge::Shape& shape, uint32_t element, bool, uint32_t& most, uint32_t& least) { \
        Get##name##MaxMinTmpSize(shape, element, most, least); \
    } \
    inline void Get##name##MaxMinTmpSize(const platform_ascendc::PlatformAscendC&, const ge::Shape& shape, uint32_t element, bool, uint32_t& most, uint32_t& least) { \
        Get##name##MaxMinTmpSize(shape, element, most, least); \
    } }
