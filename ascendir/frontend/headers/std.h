// The part of the standard library that kernels use.

typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t, intptr_t, ptrdiff_t, ssize_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t, uint;
typedef unsigned long uint64_t, uintptr_t, size_t;
typedef _Float16 half, float16_t;
typedef __bf16 bfloat16_t;
typedef float float32_t;
typedef decltype(nullptr) nullptr_t;

#define NULL 0L
#define offsetof(T, member) __builtin_offsetof(T, member)
#define CHAR_BIT 8
#define SHRT_MAX INT16_MAX
#define SHRT_MIN INT16_MIN
#define USHRT_MAX UINT16_MAX
#define UCHAR_MAX UINT8_MAX
#define INT_MAX INT32_MAX
#define INT_MIN INT32_MIN
#define UINT_MAX UINT32_MAX
#define LONG_MAX INT64_MAX
#define LONG_MIN INT64_MIN
#define LLONG_MAX INT64_MAX
#define LLONG_MIN INT64_MIN
#define ULONG_MAX UINT64_MAX
#define ULLONG_MAX UINT64_MAX
#define SIZE_MAX UINT64_MAX
#define FLT_MAX 3.402823466e+38F
#define FLT_MIN 1.175494351e-38F
#define FLT_EPSILON 1.192092896e-07F
#define DBL_MAX 1.7976931348623157e+308
#define DBL_MIN 2.2250738585072014e-308
#define DBL_EPSILON 2.2204460492503131e-16
#define INFINITY (__builtin_inff())
#define NAN (__builtin_nanf(""))
#define M_PI 3.14159265358979323846
#define M_E 2.7182818284590452354

namespace std {
using ::int8_t, ::int16_t, ::int32_t, ::int64_t, ::intptr_t, ::ptrdiff_t, ::nullptr_t;
using ::uint8_t, ::uint16_t, ::uint32_t, ::uint64_t, ::uintptr_t, ::size_t;

template <typename T, T V> struct integral_constant {
    static constexpr T value = V;
    using value_type = T;
    using type = integral_constant;
    constexpr operator T() const { return V; }
    constexpr T operator()() const { return V; }
};
template <bool V> using bool_constant = integral_constant<bool, V>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;
template <typename...> using void_t = void;

#define __PREDICATE(name, test) \
    template <typename T> struct name : bool_constant<test> {}; \
    template <typename T> constexpr bool name##_v = test;
__PREDICATE(is_void, __is_void(T))
__PREDICATE(is_integral, __is_integral(T))
__PREDICATE(is_floating_point, __is_same(__remove_cv(T), float) || __is_same(__remove_cv(T), double))
__PREDICATE(is_arithmetic, is_integral_v<T> || is_floating_point_v<T>)
__PREDICATE(is_signed, __is_signed(T))
__PREDICATE(is_unsigned, __is_unsigned(T))
__PREDICATE(is_enum, __is_enum(T))
__PREDICATE(is_class, __is_class(T))
__PREDICATE(is_array, __is_array(T))
__PREDICATE(is_pointer, __is_pointer(T))
__PREDICATE(is_reference, __is_reference(T))
__PREDICATE(is_lvalue_reference, __is_lvalue_reference(T))
__PREDICATE(is_rvalue_reference, __is_rvalue_reference(T))
__PREDICATE(is_const, __is_const(T))
__PREDICATE(is_empty, __is_empty(T))
__PREDICATE(is_union, __is_union(T))
__PREDICATE(is_function, __is_function(T))
__PREDICATE(is_volatile, __is_volatile(T))
__PREDICATE(is_aggregate, __is_aggregate(T))
__PREDICATE(is_member_pointer, __is_member_pointer(T))
__PREDICATE(is_member_function_pointer, __is_member_function_pointer(T))
__PREDICATE(is_member_object_pointer, __is_member_object_pointer(T))
__PREDICATE(is_null_pointer, __is_same(__remove_cv(T), nullptr_t))
__PREDICATE(is_default_constructible, __is_constructible(T))
__PREDICATE(is_copy_constructible, __is_constructible(T, __add_lvalue_reference(const T)))
__PREDICATE(is_trivial, __is_trivial(T))
__PREDICATE(is_pod, __is_pod(T))
__PREDICATE(is_scalar, __is_scalar(T))
__PREDICATE(is_trivially_copyable, __is_trivially_copyable(T))
__PREDICATE(is_standard_layout, __is_standard_layout(T))
#undef __PREDICATE

#define __RELATION(name) \
    template <typename A, typename B> struct name : bool_constant<__##name(A, B)> {}; \
    template <typename A, typename B> constexpr bool name##_v = __##name(A, B);
__RELATION(is_same)
__RELATION(is_base_of)
__RELATION(is_convertible)
__RELATION(is_assignable)
#undef __RELATION
template <typename T, typename... A> struct is_constructible : bool_constant<__is_constructible(T, A...)> {};
template <typename T, typename... A> constexpr bool is_constructible_v = __is_constructible(T, A...);

#define __CONSTANT(T) const T
#define __TRANSFORMATION(name, builtin) \
    template <typename T> struct name { using type = builtin(T); }; \
    template <typename T> using name##_t = typename name<T>::type;
__TRANSFORMATION(remove_reference, __remove_reference_t)
__TRANSFORMATION(remove_const, __remove_const)
__TRANSFORMATION(remove_volatile, __remove_volatile)
__TRANSFORMATION(remove_cv, __remove_cv)
__TRANSFORMATION(remove_cvref, __remove_cvref)
__TRANSFORMATION(remove_pointer, __remove_pointer)
__TRANSFORMATION(remove_extent, __remove_extent)
__TRANSFORMATION(remove_all_extents, __remove_all_extents)
__TRANSFORMATION(add_const, __CONSTANT)
__TRANSFORMATION(type_identity, __typeof__)
__TRANSFORMATION(add_pointer, __add_pointer)
__TRANSFORMATION(add_lvalue_reference, __add_lvalue_reference)
__TRANSFORMATION(add_rvalue_reference, __add_rvalue_reference)
__TRANSFORMATION(decay, __decay)
__TRANSFORMATION(make_signed, __make_signed)
__TRANSFORMATION(make_unsigned, __make_unsigned)
__TRANSFORMATION(underlying_type, __underlying_type)
#undef __TRANSFORMATION
#undef __CONSTANT

template <bool C, typename A, typename B> struct conditional { using type = A; };
template <typename A, typename B> struct conditional<false, A, B> { using type = B; };
template <bool C, typename A, typename B> using conditional_t = typename conditional<C, A, B>::type;
template <bool C, typename T = void> struct enable_if {};
template <typename T> struct enable_if<true, T> { using type = T; };
template <bool C, typename T = void> using enable_if_t = typename enable_if<C, T>::type;
template <typename... B> struct conjunction : bool_constant<(B::value && ...)> {};
template <typename... B> constexpr bool conjunction_v = conjunction<B...>::value;
template <typename... B> struct disjunction : bool_constant<(B::value || ...)> {};
template <typename... B> constexpr bool disjunction_v = disjunction<B...>::value;
template <typename B> struct negation : bool_constant<!B::value> {};

template <typename T> T&& declval();
template <typename F, typename... A> using invoke_result_t = decltype(declval<F>()(declval<A>()...));
template <typename T, typename... R> struct common_type { using type = decay_t<T>; };
template <typename A, typename B, typename... R>
struct common_type<A, B, R...> : common_type<decltype(true ? declval<A>() : declval<B>()), R...> {};
template <typename... T> using common_type_t = typename common_type<T...>::type;

template <typename T> constexpr remove_reference_t<T>&& move(T&& a) { return static_cast<remove_reference_t<T>&&>(a); }
template <typename T> constexpr T&& forward(remove_reference_t<T>& a) { return static_cast<T&&>(a); }
template <typename T> constexpr T&& forward(remove_reference_t<T>&& a) { return static_cast<T&&>(a); }
template <typename T> constexpr void swap(T& a, T& b) { T kept = move(a); a = move(b); b = move(kept); }
template <typename T> constexpr const T& min(const T& a, const T& b) { return b < a ? b : a; }
template <typename T> constexpr const T& max(const T& a, const T& b) { return a < b ? b : a; }
template <typename T> constexpr const T& clamp(const T& a, const T& low, const T& high) { return min(max(a, low), high); }

template <typename T, T... N> struct integer_sequence {
    static constexpr size_t size() { return sizeof...(N); }
};
template <size_t... N> using index_sequence = integer_sequence<size_t, N...>;
template <typename T, T N> using make_integer_sequence = __make_integer_seq<integer_sequence, T, N>;
template <size_t N> using make_index_sequence = make_integer_sequence<size_t, N>;
template <typename... T> using index_sequence_for = make_index_sequence<sizeof...(T)>;

template <typename T> struct numeric_limits {
    static constexpr bool is_signed = __is_signed(T), is_integer = __is_integral(T);
    static constexpr int digits = 8 * sizeof(T) - is_signed;
    static constexpr T max() { return T(~uint64_t(0) >> (64 - digits)); }
    static constexpr T min() { return is_signed ? T(~int64_t(max())) : T(0); }
    static constexpr T lowest() { return min(); }
    static constexpr T infinity() { return 0; }
    static constexpr T quiet_NaN() { return 0; }
    static constexpr T epsilon() { return 0; }
};
#define __FLOAT_LIMITS(T, largest, smallest, step) \
    template <> struct numeric_limits<T> { \
        static constexpr bool is_signed = true, is_integer = false; \
        static constexpr T max() { return T(largest); } \
        static constexpr T min() { return T(smallest); } \
        static constexpr T lowest() { return T(-largest); } \
        static constexpr T infinity() { return T(INFINITY); } \
        static constexpr T quiet_NaN() { return T(NAN); } \
        static constexpr T epsilon() { return T(step); } \
    };
__FLOAT_LIMITS(half, 65504.0, 0x1p-14, 0x1p-10)
__FLOAT_LIMITS(bfloat16_t, 0x1.FEp127, 0x1p-126, 0x1p-7)
__FLOAT_LIMITS(float, FLT_MAX, FLT_MIN, FLT_EPSILON)
__FLOAT_LIMITS(double, DBL_MAX, DBL_MIN, DBL_EPSILON)
#undef __FLOAT_LIMITS
}

// The compiler's own. They end in an empty pack, so that an author's namesake wins.
template <typename A, typename B, typename... None> constexpr auto min(A a, B b, None...) { return b < a ? b : a; }
template <typename A, typename B, typename... None> constexpr auto max(A a, B b, None...) { return a < b ? b : a; }
template <typename T, typename... None> constexpr T abs(T a, None...) { return a < 0 ? -a : a; }
namespace std { using ::abs; }
#ifndef __IS_HOST
template <typename T, typename... None> std::conditional_t<__is_floating_point(T), T, float> sqrt(T, None...);
float sqrtf(float);
template <typename... A> int printf(const char*, A&&...);
namespace std { using ::sqrt; }
#endif
