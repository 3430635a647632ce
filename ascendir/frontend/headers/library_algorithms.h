// a5 has several algorithms for each of these calls, and the model computes the exact function for all.
// Only for a source that names \w+Algo|(?:Exp|Ln|Log\d*|Reciprocal|Div|R?[sS]qrt)Config|Reg|MicroAPI|vlds|vsts

#ifdef __FIRST_READING
namespace AscendC {
#define __ALGORITHMS(Name, ...) \
    enum class Name##Algo { __VA_ARGS__ }; \
    struct Name##Config { Name##Algo algo = {}; uint32_t iterationNum = 0; }; \
    template <typename T, const Name##Config&, typename... A> inline void Name(const A&... a) { Name<T>(a...); } \
    template <typename T, bool B, const Name##Config&, typename... A> inline void Name(const A&... a) { Name<T, B>(a...); }
#define __PRECISIONS(Name, NAME, ...) \
    __ALGORITHMS(Name, INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE, __VA_ARGS__) \
    constexpr Name##Config DEFAULT_##NAME##_CONFIG = {};
__PRECISIONS(Exp, EXP) __PRECISIONS(Ln, LN) __PRECISIONS(Log, Log) __PRECISIONS(Log2, Log2) __PRECISIONS(Log10, Log10)
__PRECISIONS(Reciprocal, RECIPROCAL) __PRECISIONS(Div, DIV, DIFF_COMPENSATION, PRECISION_0ULP_FTZ_TRUE, PRECISION_0ULP_FTZ_FALSE)
__PRECISIONS(Sqrt, SQRT, FAST_INVERSE, PRECISION_0ULP_FTZ_FALSE) __PRECISIONS(Rsqrt, RSQRT, FAST_INVERSE, PRECISION_0ULP_FTZ_FALSE)
__ALGORITHMS(Sin, POLYNOMIAL_APPROXIMATION, RADIAN_REDUCTION) __ALGORITHMS(Cos, POLYNOMIAL_APPROXIMATION, RADIAN_REDUCTION)
__ALGORITHMS(Atan, TAYLOR_EXPANSION, POLYNOMIAL_APPROXIMATION) __ALGORITHMS(Tanh, INTRINSIC, SUBSECTION_COMPENSATION)
__ALGORITHMS(Erf, PADE_APPROXIMATION, SUBSECTION_POLYNOMIAL_APPROXIMATION) __ALGORITHMS(Fmod, NORMAL, ITERATION_COMPENSATION)
__ALGORITHMS(Power, INTRINSIC, DOUBLE_FLOAT_TECH)
#undef __PRECISIONS
#undef __ALGORITHMS
}
#endif
