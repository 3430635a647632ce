// Matmul and MatmulImpl. They give the vendor's signatures to a `MatmulObject`, which is a value of
// the dialect.
// Only for a source that names Matmul(Type|Impl|Client|Config|Api\w+|CallBackFunc|Policy)?|REGIST_(MATMUL|CUBE)\w+|CubeFormat|LayoutMode|CFG_(NORM|MDL)|Get(Mm)?DstType|Get(Normal|MDL|MM)Config

#ifdef __FIRST_READING
#include "matmul_config.h"

namespace AscendC {
// clang does not show an object among a template's arguments. So each option that bears on a
// product is a number of its own, in a list: the type that holds it is named after it.
template <typename Name, int64_t Value, typename Rest> struct __Option {};
#define __OPTION(name, ...) __Option<struct __##name, int64_t(__VA_ARGS__),
#define __CONFIG(name) __OPTION(name, config.name)
#define __TILING(name) __OPTION(tiling_##name, tiling.name)
#define __SEARCHED(name) __OPTION(tiling_##name, tiling.name.value)

template <bool IsDirect, typename A, typename B, const auto& Config, typename Callbacks, typename Policy>
struct __MatmulOptions {
    static constexpr MatmulConfig config = ToMatmulConfig(Config);
    static constexpr MatmulApiStaticTiling tiling = __static_tiling(Config);
    using Layouts =
        __TILING(ALayoutInfoB) __TILING(ALayoutInfoS) __TILING(ALayoutInfoN) __TILING(ALayoutInfoG)
        __TILING(ALayoutInfoD) __TILING(BLayoutInfoB) __TILING(BLayoutInfoS) __TILING(BLayoutInfoN)
        __TILING(BLayoutInfoG) __TILING(BLayoutInfoD) __TILING(CLayoutInfoB) __TILING(CLayoutInfoS1)
        __TILING(CLayoutInfoN) __TILING(CLayoutInfoG) __TILING(CLayoutInfoS2) __TILING(BatchNum)
        void>>>>>>>>>>>>>>>>;
    using Shapes =
        __TILING(M) __TILING(N) __TILING(Ka) __TILING(Kb)
        __TILING(singleCoreM) __TILING(singleCoreN) __TILING(singleCoreK) __TILING(baseM)
        __TILING(baseN) __TILING(baseK) __SEARCHED(stepM) __SEARCHED(stepN) __SEARCHED(iterateOrder)
        Layouts>>>>>>>>>>>>>;
    using Fields =
        __CONFIG(doMultiDataLoad) __CONFIG(doSpecialMDL) __CONFIG(isNBatch) __CONFIG(batchMode)
        __CONFIG(enableInit) __CONFIG(enableSetOrgShape) __CONFIG(enableSetBias) __CONFIG(enableSetTail)
        __CONFIG(enableQuantVector) __CONFIG(iterateMode) __CONFIG(intraBlockPartSum) __CONFIG(iterateOrder)
        __CONFIG(scheduleType) __CONFIG(isBiasBatch) __CONFIG(isPartialOutput) __CONFIG(enableMixDualMaster)
        __CONFIG(isEnableChannelSplit) __CONFIG(isCO1Shared) __CONFIG(enableRelu) __CONFIG(baseMN)
        Shapes>>>>>>>>>>>>>>>>>>>>;
    using List =
        __OPTION(isDirect, IsDirect) __OPTION(sharesA, A::ibShare) __OPTION(sharesB, B::ibShare)
        __OPTION(hasCallbacks, !__is_base_of(MatmulCallBackFunc<>, Callbacks))
        __OPTION(hasOwnModules, !Impl::Detail::__is_stock<Policy>)
        __OPTION(triangle, Policy::__triangle) __CONFIG(enUnitFlag)
        Fields>>>>>>>;
};
#undef __OPTION
#undef __CONFIG
#undef __TILING
#undef __SEARCHED

inline namespace __api {
template <typename A, typename B, typename C, typename Bias, typename Options>
class MatmulObject : public __matmul {
public:
    MatmulObject();
};
}
// An author's type may derive from a MatmulType, or only look like one.
template <typename M> using __Matrix = MatmulType<M::pos, M::format, typename M::T, M::isTrans, M::layout>;

template <typename A, typename B, typename C, typename Bias, typename Options> class __MatmulCalls {
protected:
    using __Result = typename C::T;
    using __Global = GlobalTensor<__Result>;
    using __Local = LocalTensor<__Result>;

public:
    using AType = A;
    using BType = B;
    using CType = C;
    using BiasType = Bias;
    static constexpr bool __has_static_shape = Options::tiling.singleCoreM > 0;
    MatmulObject<__Matrix<A>, __Matrix<B>, __Matrix<C>, __Matrix<Bias>, typename Options::List> mm;

    void Init(const TCubeTiling* tiling, TPipe* = nullptr) {
        if (tiling) mm.Init(tiling);
        else mm.Init(TCubeTiling());
    }
    void SetOrgShape(int m, int n, int k) { mm.SetOrgShape(m, n, k); }
    void SetOrgShape(int m, int n, int ka, int kb, int kc = 0) { mm.SetOrgShape(m, n, ka, kb, kc); }
    void SetSingleShape(int m, int n, int k) { mm.SetSingleShape(m, n, k); }
    void SetTail(int m = -1, int n = -1, int k = -1) { mm.SetTail(m, n, k); }
    void SetTensorA(const GlobalTensor<typename A::T>& a, bool transposes = false) { mm.SetTensorA(a, transposes); }
    void SetTensorA(const LocalTensor<typename A::T>& a, bool transposes = false) { mm.SetTensorA(a, transposes); }
    void SetTensorA(typename A::T scalar);
    void SetTensorB(const GlobalTensor<typename B::T>& b, bool transposes = false) { mm.SetTensorB(b, transposes); }
    void SetTensorB(const LocalTensor<typename B::T>& b, bool transposes = false) { mm.SetTensorB(b, transposes); }
    void SetTensorB(typename B::T scalar);
    void SetBias(const GlobalTensor<typename Bias::T>& bias) { mm.SetBias(bias); }
    void SetBias(const LocalTensor<typename Bias::T>& bias) { mm.SetBias(bias); }
    void DisableBias() { mm.DisableBias(); }
    void ClearBias() { mm.ClearBias(); }
    void SetQuantScalar(uint64_t word) { mm.SetQuantScalar(word); }
    void SetQuantVector(const GlobalTensor<uint64_t>& words) { mm.SetQuantVector(words); }
    void SetQuantVector(const LocalTensor<uint64_t>& words) { mm.SetQuantVector(words); }
    void SetHF32(bool enables = false, int32_t rounding = 0) { mm.SetHF32(enables, rounding); }
    void SetUserDefInfo(uint64_t) { mm.SetUserDefInfo(); }
    template <typename T> void SetWorkspace(const GlobalTensor<T>& workspace) { mm.SetWorkspace(workspace); }
    template <typename T> void SetWorkspace(const T* address, int) {
        GlobalTensor<uint8_t> workspace;
        workspace.SetGlobalBuffer((uint8_t*)address);
        mm.SetWorkspace(workspace);
    }
    // Only callbacks read the first, and they are refused. Only other chips use the second.
    template <typename T> void SetSelfDefineData(const T&) {}
    void SetLocalWorkspace(const LocalTensor<uint8_t>&) {}
    // These size and pick among the library's own buffers, which are not modelled.
    void SetSubBlockIdx(uint8_t) {}
    void SetNBatchOutNum(int32_t) {}

    template <bool Sync = true> bool Iterate(bool adds = false) { return mm.Iterate(adds, Sync); }
    template <bool Sync = true, typename T> bool Iterate(bool adds, const LocalTensor<T>& c) {
        return mm.Iterate(adds, Sync, c);
    }
    template <bool Sync = true>
    void IterateAll(const __Global& c, uint8_t atomic = 0, bool packs = false, bool answers = false,
                    bool is_fake = false) {
        mm.template IterateAll<Sync>(c, atomic, packs, answers, is_fake);
    }
    template <bool Sync = true> void IterateAll(const __Local& c, uint8_t atomic = 0) {
        mm.template IterateAll<Sync>(c, atomic);
    }
    template <bool Sync = true> void GetTensorC(const __Global& c, uint8_t atomic = 0, bool packs = false) {
        mm.GetTensorC(c, atomic, packs, Sync);
    }
    template <bool Sync = true, bool Pads = false>
    void GetTensorC(const __Local& c, uint8_t atomic = 0, bool packs = false, uint32_t height = 0,
                    uint32_t width = 0, uint32_t gap = 0, uint32_t result_gap = 0) {
        if constexpr (!Pads) {
            mm.GetTensorC(c, atomic, packs, Sync);
        } else if constexpr (Sync) {
            __synchronous_GetTensorC_with_doPad();
        } else {
            constexpr uint32_t per_block = 32 / sizeof(__Result);
            DataCopyPad(c, mm.template GetTensorC<__Result>(),
                        DataCopyParams(height, width * sizeof(__Result), gap, result_gap),
                        DataCopyPadParams(true, 0, (per_block - width % per_block) % per_block, 0));
            mm.WaitGetTensorC();
        }
    }
    template <bool Sync = true> void GetTensorC(const __Global&, const __Local&, uint8_t = 0, bool = false);
    void End() { mm.End(); }

private:
    static void __synchronous_GetTensorC_with_doPad();
};

#define __PARAMETERS \
    template <typename A, typename B, typename C, typename Bias = C, const auto& Config = CFG_NORM, \
              typename Callbacks = MatmulCallBackFunc<>, MATMUL_POLICY_DEFAULT_OF(MatmulPolicy)>
#define __CALLS(is_direct, self) \
    __MatmulCalls<A, B, C, Bias, __MatmulOptions<is_direct, A, B, Config, Callbacks, \
        MATMUL_POLICY<Config, self<A, B, C, Bias, Config, Callbacks, MATMUL_POLICY>, A, B, C, Bias>>>

template <typename A, typename B, typename C, typename Bias, const auto& Settings> struct MatmulApiConfig {
    using AType = A;
    using BType = B;
    using CType = C;
    using BiasType = Bias;
    static constexpr MatmulConfig Config = ToMatmulConfig(Settings);
};

// It works on the core that calls it.
__PARAMETERS class MatmulImpl : public __CALLS(true, MatmulImpl) {
public:
    using CallBack = Callbacks;
    void SetBatchNum(int32_t a, int32_t b) { this->mm.SetBatchNum(a, b); }
    void IterateBatch(const GlobalTensor<typename C::T>& c, bool adds, uint8_t atomic, bool packs,
                      uint32_t stride_a = 0, uint32_t stride_b = 0, uint32_t = 0) {
        this->mm.IterateBatch(c, packs, stride_a, stride_b, adds, atomic, true, false);
    }
    void IterateBatch(const LocalTensor<typename C::T>&, bool, uint8_t, bool, uint32_t = 0, uint32_t = 0,
                      uint32_t = 0);
};

// On a vector core, it sends its calls to the cube core.
__PARAMETERS class MatmulClient : public __CALLS(false, MatmulClient) {
    using Result = typename C::T;
    using Calls = __CALLS(false, MatmulClient);

public:
    using Calls::GetTensorC;
    template <bool Sync = true> GlobalTensor<Result> GetTensorC(uint8_t = 0, bool = false) {
        return this->mm.template GetTensorC<Result>();
    }
    void AsyncGetTensorC(const LocalTensor<Result>& c) { this->mm.AsyncGetTensorC(c); }
    void WaitGetTensorC() { this->mm.WaitGetTensorC(); }
    void WaitIterateAll() { this->mm.WaitIterateAll(); }
    void WaitIterateBatch() { this->mm.WaitIterateBatch(); }
    template <bool Sync = true, bool Answers = false>
    void IterateBatch(const GlobalTensor<Result>& c, uint32_t a, uint32_t b, bool packs, uint32_t stride_a = 0,
                      uint32_t stride_b = 0, uint32_t = 0, bool adds = false, uint8_t atomic = 0) {
        this->mm.SetBatchNum(a, b);
        this->mm.IterateBatch(c, packs, stride_a, stride_b, adds, atomic, Sync, Answers);
    }
    template <bool Sync = true>
    void IterateBatch(const LocalTensor<Result>&, uint32_t, uint32_t, bool, uint32_t = 0, uint32_t = 0,
                      uint32_t = 0, bool = false, uint8_t = 0);
    template <bool Sync = true, bool Answers = false>
    void IterateNBatch(uint32_t count, uint32_t a, uint32_t b, bool packs, uint32_t stride_a = 0,
                       uint32_t stride_b = 0, uint32_t = 0, bool adds = false, uint8_t atomic = 0) {
        this->mm.SetBatchNum(a, b);
        this->mm.IterateNBatch(count, packs, stride_a, stride_b, adds, atomic, Sync, Answers);
    }
    template <bool Sync = true> GlobalTensor<Result> GetBatchTensorC(uint32_t a, uint32_t b, bool = false) {
        return this->mm.template GetBatchTensorC<Result>(a, b);
    }
    template <bool Sync = true> GlobalTensor<Result> GetBatchC(uint32_t a, uint32_t b, bool = false) {
        return GetBatchTensorC(a, b);
    }
    template <bool Sync = true> void GetBatchTensorC(const LocalTensor<Result>&, uint32_t, uint32_t, bool = false);
    template <bool Sync = true> void GetBatchC(const LocalTensor<Result>&, uint32_t, uint32_t, bool = false);
};

// A source defines ASCENDC_CUBE_ONLY after this header, so the kernel's attribute tells which it is.
__PARAMETERS using Matmul = MatmulClient<A, B, C, Bias, Config, Callbacks, MATMUL_POLICY>;
#undef __PARAMETERS
#undef __CALLS

// Each object may be followed by a pointer to its tiling. A core may return at the first
// registration, so all are initialized before it.
template <typename... A> void __regist_matmul_obj(A&&...);
template <typename T> constexpr bool __is_tiling = __is_convertible(T, const TCubeTiling*);
inline void __init_matmuls() {}
template <typename M> void __init_matmuls(M& object) {
    if constexpr (M::__has_static_shape) object.mm.Init(TCubeTiling());
}
template <typename M, typename Next, typename... R> void __init_matmuls(M& object, Next&& next, R&&... rest) {
    if constexpr (__is_tiling<Next>) {
        const TCubeTiling* tiling = next;
        if (tiling) object.mm.Init(tiling);
        else __init_matmuls(object);
        __init_matmuls(rest...);
    } else {
        __init_matmuls(object);
        __init_matmuls(next, rest...);
    }
}
template <typename M> auto& __object_of(M& argument) {
    if constexpr (__is_tiling<M>) return argument;
    else return argument.mm;
}
template <typename... A> void REGIST_MATMUL_OBJ(TPipe* pipe, const void* workspace, A&&... arguments) {
    __init_matmuls(arguments...);
    __regist_matmul_obj(pipe, workspace, __object_of(arguments)...);
}
}
#define REGIST_MATMUL_OBJ(...) AscendC::REGIST_MATMUL_OBJ(__VA_ARGS__)
#define REGIST_MATMUL_OBJ_STATIC REGIST_MATMUL_OBJ
#define REGIST_CUBE_OBJ REGIST_MATMUL_OBJ
#endif
