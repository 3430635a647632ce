// The types that describe a Matmul object: its operands, its configuration and its policy.

using AscendC::CubeFormat;
using AscendC::LayoutMode;
enum class BatchMode { NONE, BATCH_LESS_THAN_L1, BATCH_LARGE_THAN_L1, SINGLE_LARGE_THAN_L1 };
enum BatchOutMode { SINGLE_BATCH, MULTI_BATCH, DYNAMIC };
#ifndef ASCC_STRUCT_ITERATEORDER
#define ASCC_STRUCT_ITERATEORDER
enum class IterateOrder { ORDER_M, ORDER_N, UNDEF };
#endif
enum class ScheduleType { INNER_PRODUCT, OUTER_PRODUCT };
enum IterateMode : uint8_t {
    ITERATE_MODE_NORMAL = 1, ITERATE_MODE_ALL = 2, ITERATE_MODE_BATCH = 4, ITERATE_MODE_N_BATCH = 8,
    ITERATE_MODE_DEFAULT = 255
};
enum class DecompressionMode { DECOMP_NONE };
enum class MatmulConfigMode { CONFIG_NORM, CONFIG_MDL, CONFIG_SPECIALMDL, CONFIG_IBSHARE };
constexpr uint32_t SHARED_CO1_BUFFER_SIZE = 65536;

// Authors initialize these structs by position, so the order of the fields is the vendor's.
struct MatmulConfig {
    bool doNorm, doBasicBlock, doMultiDataLoad;
    uint32_t basicM, basicN, basicK;
    bool intrinsicsCheck, isNBatch, enVecND2NZ, doSpecialBasicBlock;
    uint32_t doMTE2Preload, singleCoreM, singleCoreN, singleCoreK, stepM, stepN, baseMN, singleCoreMN;
    bool enUnitFlag = true;
    bool isPerTensor, hasAntiQuantOffset, doIBShareNorm, doSpecialMDL;
    bool enableInit = true;
    BatchMode batchMode;
    bool enableEnd = true, enableGetTensorC = true, enableSetOrgShape = true, enableSetBias = true;
    bool enableSetTail = true, enableQuantVector = true, enableSetDefineData = true;
    uint8_t iterateMode = ITERATE_MODE_DEFAULT;
    bool enableReuse = true;
    bool enableUBReuse, enableL1CacheUB;
    bool intraBlockPartSum = false;
    IterateOrder iterateOrder = IterateOrder::UNDEF;
    ScheduleType scheduleType;
    bool enableDoubleCache;
    bool isBiasBatch = true, enableStaticPadZeros = false, isPartialOutput = false;
    bool enableMixDualMaster = false, isA2B2Shared = false, isEnableChannelSplit = false;
    bool enableKdimReorderLoad = false, isCO1Shared = false;
    uint32_t sharedCO1BufferSize = SHARED_CO1_BUFFER_SIZE;
    BatchOutMode bmmOutMode = SINGLE_BATCH;
    bool enableL1BankConflictOptimise = false, enableRelu = false;
    DecompressionMode decompMode = DecompressionMode::DECOMP_NONE;
};
struct MatmulShapeParams { uint32_t singleCoreM, singleCoreN, singleCoreK, basicM, basicN, basicK; };
struct MatmulQuantParams { bool isPerTensor, hasAntiQuantOffset; };
struct MatmulBiasParams { bool enableSetBias = true; };
struct MatmulBatchParams {
    bool isNBatch;
    BatchMode batchMode;
    bool isBiasBatch = true;
    BatchOutMode bmmOutMode = SINGLE_BATCH;
};
struct MatmulFuncParams {
    bool intrinsicsCheck, enVecND2NZ, enableDoubleCache, enableL1CacheUB;
    uint32_t doMTE2Preload;
    IterateOrder iterateOrder;
    ScheduleType scheduleType;
    bool enableReuse = true;
    bool enableUBReuse;
    bool isPartialOutput = false, isA2B2Shared = false, isEnableChannelSplit = false;
    bool enableKdimReorderLoad = false, enableL1BankConflictOptimise = false, enableRelu = false;
    DecompressionMode decompMode = DecompressionMode::DECOMP_NONE;
};
struct MatrixOffset { int32_t offset, row, col, height, width; };

constexpr MatmulConfig __matmul_config(bool checks, bool loops, bool by_vector, BatchMode mode, bool unit_flag) {
    MatmulConfig c{};
    c.intrinsicsCheck = checks, c.isNBatch = loops, c.enVecND2NZ = by_vector;
    c.batchMode = mode, c.enUnitFlag = unit_flag, c.enableUBReuse = true;
    return c;
}
constexpr MatmulConfig GetNormalConfig(
    bool checks = false, bool loops = false, bool by_vector = false,
    BatchMode mode = BatchMode::BATCH_LESS_THAN_L1, bool reuses = true,
    IterateOrder order = IterateOrder::UNDEF, ScheduleType schedule = ScheduleType::INNER_PRODUCT,
    bool unit_flag = true, bool dual_master = false, BatchOutMode output = SINGLE_BATCH) {
    MatmulConfig c = __matmul_config(checks, loops, by_vector, mode, unit_flag);
    c.doNorm = true, c.enableReuse = reuses, c.iterateOrder = order, c.scheduleType = schedule;
    c.enableMixDualMaster = dual_master, c.bmmOutMode = output;
    return c;
}
constexpr MatmulConfig GetMDLConfig(
    bool checks = false, bool loops = false, uint32_t preload = 0, bool by_vector = false,
    bool per_tensor = false, bool has_offset = false, bool unit_flag = false, bool reuses = true,
    bool reuses_ub = true, bool caches_ub = false, bool dual_master = false, bool reorders = false,
    bool spreads_banks = false) {
    MatmulConfig c = __matmul_config(checks, loops, by_vector, BatchMode::NONE, unit_flag);
    c.doMultiDataLoad = true, c.doMTE2Preload = preload, c.isPerTensor = per_tensor;
    c.hasAntiQuantOffset = has_offset, c.enableReuse = reuses, c.enableUBReuse = reuses_ub;
    c.enableL1CacheUB = caches_ub, c.enableMixDualMaster = dual_master;
    c.enableKdimReorderLoad = reorders, c.enableL1BankConflictOptimise = spreads_banks;
    return c;
}
constexpr MatmulConfig GetSpecialMDLConfig(
    bool checks = false, bool loops = false, uint32_t preload = 0, bool by_vector = false,
    bool per_tensor = false, bool has_offset = false) {
    MatmulConfig c = GetMDLConfig(checks, loops, preload, by_vector, per_tensor, has_offset);
    c.doMultiDataLoad = false, c.doSpecialMDL = true;
    return c;
}
constexpr MatmulConfig GetBasicConfig(
    uint32_t m, uint32_t n, uint32_t k, bool checks = false, bool loops = false,
    BatchMode mode = BatchMode::BATCH_LESS_THAN_L1) {
    MatmulConfig c = __matmul_config(checks, loops, false, mode, false);
    c.doBasicBlock = true, c.basicM = m, c.basicN = n, c.basicK = k;
    return c;
}
constexpr MatmulConfig GetIBShareNormConfig(
    bool checks = false, bool loops = false, bool by_vector = false,
    BatchMode mode = BatchMode::BATCH_LESS_THAN_L1, bool caches_two = false, bool unit_flag = true) {
    MatmulConfig c = __matmul_config(checks, loops, by_vector, mode, unit_flag);
    c.doIBShareNorm = true, c.enableDoubleCache = caches_two;
    return c;
}
constexpr MatmulConfig CFG_NORM = GetNormalConfig(), CFG_MDL = GetMDLConfig();
constexpr MatmulConfig CFG_IBSHARE_NORM = GetIBShareNormConfig(), MM_CFG_BB = GetBasicConfig(128, 128, 128);

#define __TAKE(field) c.field = p.field
constexpr void __configure(MatmulConfig& c, const MatmulShapeParams& p) {
    __TAKE(singleCoreM), __TAKE(singleCoreN), __TAKE(singleCoreK);
    __TAKE(basicM), __TAKE(basicN), __TAKE(basicK);
}
constexpr void __configure(MatmulConfig& c, const MatmulQuantParams& p) {
    __TAKE(isPerTensor), __TAKE(hasAntiQuantOffset);
}
constexpr void __configure(MatmulConfig& c, const MatmulBiasParams& p) { __TAKE(enableSetBias); }
constexpr void __configure(MatmulConfig& c, const MatmulBatchParams& p) {
    __TAKE(isNBatch), __TAKE(batchMode), __TAKE(isBiasBatch), __TAKE(bmmOutMode);
}
constexpr void __configure(MatmulConfig& c, const MatmulFuncParams& p) {
    __TAKE(intrinsicsCheck), __TAKE(enVecND2NZ), __TAKE(enableDoubleCache), __TAKE(enableL1CacheUB);
    __TAKE(doMTE2Preload), __TAKE(iterateOrder), __TAKE(scheduleType), __TAKE(enableReuse);
    __TAKE(enableUBReuse), __TAKE(isPartialOutput), __TAKE(isA2B2Shared), __TAKE(isEnableChannelSplit);
    __TAKE(enableKdimReorderLoad), __TAKE(enableL1BankConflictOptimise), __TAKE(enableRelu);
}
#undef __TAKE
template <MatmulConfigMode Mode, typename... P> constexpr MatmulConfig GetMMConfig(P&&... parameters) {
    MatmulConfig c = Mode == MatmulConfigMode::CONFIG_NORM      ? CFG_NORM
                     : Mode == MatmulConfigMode::CONFIG_MDL     ? CFG_MDL
                     : Mode == MatmulConfigMode::CONFIG_IBSHARE ? CFG_IBSHARE_NORM
                                                                : GetSpecialMDLConfig();
    (__configure(c, parameters), ...);
    return c;
}

// A field that GetMatmulApiTiling finds by a search, which is not modelled. It can be set, and
// reading what the search would have found is refused.
int32_t __field_that_GetMatmulApiTiling_searches_for();
struct __Searched {
    static constexpr int32_t UNKNOWN = -2;
    int32_t value;
    constexpr __Searched(int32_t given = -1) : value(given) {}
    constexpr operator int32_t() const {
        return value == UNKNOWN ? __field_that_GetMatmulApiTiling_searches_for() : value;
    }
};
// A field of -1 comes from the TCubeTiling.
struct MatmulApiStaticTiling {
    int32_t usedCoreNum = -1, M = -1, N = -1, Ka = -1, Kb = -1;
    int32_t singleCoreM = -1, singleCoreN = -1, singleCoreK = -1, baseM = -1, baseN = -1, baseK = -1;
    __Searched depthA1, depthB1, stepM, stepN;
    int32_t isBias = -1;
    __Searched transLength, iterateOrder;
    int32_t shareMode = -1;
    __Searched shareL1Size;
    int32_t shareL0CSize = -1, shareUbSize = -1;
    __Searched stepKa, stepKb;
    int32_t depthAL1CacheUB = -1, depthBL1CacheUB = -1, dbL0A = -1, dbL0B = -1, dbL0C = -1;
    int32_t ALayoutInfoB = -1, ALayoutInfoS = -1, ALayoutInfoN = -1, ALayoutInfoG = -1, ALayoutInfoD = -1;
    int32_t BLayoutInfoB = -1, BLayoutInfoS = -1, BLayoutInfoN = -1, BLayoutInfoG = -1, BLayoutInfoD = -1;
    int32_t CLayoutInfoB = -1, CLayoutInfoS1 = -1, CLayoutInfoN = -1, CLayoutInfoG = -1, CLayoutInfoS2 = -1;
    int32_t BatchNum = -1, mxTypePara = -1;
    MatmulConfig cfg = CFG_NORM;
};

namespace AscendC {
using ::CFG_MDL;
using ::CFG_NORM;
using ::MatmulConfig;
constexpr MatmulConfig ToMatmulConfig(const MatmulConfig& config) { return config; }
constexpr MatmulConfig ToMatmulConfig(const MatmulApiStaticTiling& tiling) { return tiling.cfg; }
constexpr MatmulApiStaticTiling __static_tiling(const MatmulConfig&) { return {}; }
constexpr MatmulApiStaticTiling __static_tiling(const MatmulApiStaticTiling& tiling) { return tiling; }
template <typename C> constexpr bool DoMatmulNorm(const C& c) { return ToMatmulConfig(c).doNorm; }
template <typename C> constexpr bool DoMatmulMDL(const C& c) { return ToMatmulConfig(c).doMultiDataLoad; }
template <typename C> constexpr bool DoMatmulSpecialMDL(const C& c) { return ToMatmulConfig(c).doSpecialMDL; }
template <typename C> constexpr bool DoMatmulIBShareNorm(const C& c) { return ToMatmulConfig(c).doIBShareNorm; }

template <typename A, typename B, typename C, typename Bias>
constexpr MatmulApiStaticTiling GetMatmulApiTiling(const MatmulConfig& config, int32_t = 0) {
    MatmulApiStaticTiling t;
    t.cfg = config;
    const bool is_whole = config.singleCoreM && config.singleCoreN && config.singleCoreK;
    if (is_whole || (config.basicM && config.basicN && config.basicK)) {
        t.baseM = config.basicM, t.baseN = config.basicN, t.baseK = config.basicK;
        t.isBias = config.enableSetBias;
        // Two blocks fit if one takes no more than half of the 64 KB.
        t.dbL0A = t.baseM * t.baseK * SizeOfBits<typename A::T>::value <= 32768 * 8 ? 2 : 1;
        t.dbL0B = t.baseN * t.baseK * SizeOfBits<typename B::T>::value <= 32768 * 8 ? 2 : 1;
    }
    if (is_whole) {
        t.M = t.singleCoreM = config.singleCoreM, t.N = t.singleCoreN = config.singleCoreN;
        t.Ka = t.Kb = t.singleCoreK = config.singleCoreK;
        t.dbL0C = 1, t.shareMode = t.shareUbSize = 0, t.shareL0CSize = t.baseM * t.baseN * 4;
        t.depthA1 = t.depthB1 = t.stepM = t.stepN = t.stepKa = t.stepKb = __Searched::UNKNOWN;
        t.transLength = t.iterateOrder = t.shareL1Size = __Searched::UNKNOWN;
    }
    return t;
}

template <TPosition Position, CubeFormat Format, typename Element, bool Transposes = false,
          LayoutMode Layout = LayoutMode::NONE, bool IsShared = false, TPosition Source = TPosition::GM>
struct MatmulType {
    using T = Element;
    static constexpr TPosition pos = Position, srcPos = Source;
    static constexpr CubeFormat format = Format;
    static constexpr bool isTrans = Transposes, ibShare = IsShared;
    static constexpr LayoutMode layout = Layout;
};
enum class InputTypeTag : uint8_t { A, B, C, scaleA, scaleB };
template <InputTypeTag Tag, typename Input, typename Element> struct __MatmulInput : Input {
    using TRANS_T = Element;
    static constexpr InputTypeTag TAG = Tag;
};
template <typename Input, typename Element = typename Input::T>
struct MatmulInputAType : __MatmulInput<InputTypeTag::A, Input, Element> {};
template <typename Input, typename Element = typename Input::T>
struct MatmulInputBType : __MatmulInput<InputTypeTag::B, Input, Element> {};
template <typename Input, typename Element = typename Input::T>
struct MatmulInputCType : __MatmulInput<InputTypeTag::C, Input, Element> {};
template <typename T> struct GetMmDstType {
    using Type = std::conditional_t<__is_same(T, int8_t) || __is_same(T, int4b_t), int32_t, float>;
};
template <typename T> using GetDstType = GetMmDstType<T>;

using __CopyOut = void (*)(const void*, const LocalTensor<int8_t>&, const void*, uint64_t, uint64_t);
using __CopyIn = void (*)(const LocalTensor<int8_t>&, const void*, int, int, int, int, uint64_t, uint64_t);
template <__CopyOut Out = nullptr, __CopyIn A = nullptr, __CopyIn B = nullptr> struct MatmulCallBackFunc {
    static constexpr __CopyOut DataCopyOutPtr = Out;
    static constexpr __CopyIn CopyA1Ptr = A, CopyB1Ptr = B;
};

namespace Impl { constexpr int32_t QUEUE_DEPTH = 1; }

// A policy names the modules of the library. One that replaces any of them is refused.
namespace Impl::Detail {
struct __Stock;
#define __POLICY template <const auto& Config, typename Impl, typename A, typename B, typename C, typename Bias>
#define __DERIVED : MatmulPolicy<Config, Impl, A, B, C, Bias>
__POLICY struct MatmulPolicy {
    using L0cT = typename GetMmDstType<typename A::T>::Type;
    using UserDefDataType = uint64_t;
    static constexpr int __triangle = 0;
    using CopyCubeInA = __Stock;
    using CopyCubeInB = __Stock;
    using CubeInBufferA = __Stock;
    using CubeInBufferB = __Stock;
    using CubeOutBuffer = __Stock;
    using CopyCubeOut = __Stock;
    using Scheduler = __Stock;
    using BatchScheduler = __Stock;
    using BiasScheduler = __Stock;
};
__POLICY struct NBuffer33MatmulPolicy __DERIVED {};
__POLICY struct TrianUpperMatmulPolicy __DERIVED { static constexpr int __triangle = 1; };
__POLICY struct TrianLowerMatmulPolicy __DERIVED { static constexpr int __triangle = -1; };
__POLICY struct SplitMMatmulPolicy __DERIVED { struct CopyCubeOut; };
__POLICY struct SplitNMatmulPolicy __DERIVED { struct CopyCubeOut; };
#undef __POLICY
#undef __DERIVED
template <typename... M> constexpr bool __are_stock = (__is_same(M, __Stock) && ...);
template <typename P>
constexpr bool __is_stock = __are_stock<
    typename P::CopyCubeInA, typename P::CopyCubeInB, typename P::CubeInBufferA, typename P::CubeInBufferB,
    typename P::CubeOutBuffer, typename P::CopyCubeOut, typename P::Scheduler, typename P::BatchScheduler,
    typename P::BiasScheduler>;
}
}

// They let an author's own modules compile, so that the variants without them are read.
#define MATMUL_USE_MODULE(name) auto& cast_to_##name() const
#define MATMUL_USE_MODULE_ON(name, ...) MATMUL_USE_MODULE(name)
#define MATMUL_MODULE(name) cast_to_##name()
#define MATMUL_POLICY_TEMPLATE_OF(name) template <const auto&, typename...> class name
#define MATMUL_POLICY_DEFAULT_OF(policy) MATMUL_POLICY_TEMPLATE_OF(MATMUL_POLICY) = AscendC::Impl::Detail::policy
