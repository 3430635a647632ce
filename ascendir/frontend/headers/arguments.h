// The parameter types of the generated declarations. Which row a call fits is the translator's
// business, so these take any argument of their sort. Being conversions, they lose to any overload
// of the author's.

namespace AscendC {
template <typename T> constexpr bool __is_number = __is_arithmetic(T) || __is_enum(T);

struct __Number {
    template <typename T, std::enable_if_t<__is_number<T>, int> = 0> __Number(const T&);
    template <typename T, std::enable_if_t<__is_class(T) && __is_convertible(T, int64_t), int> = 0>
    __Number(const T& object) : value(object) {}
    int64_t value;
};

// A struct, an array, a pointer, one of the API's objects, or a list in braces.
struct __Object {
    template <typename T, std::enable_if_t<!__is_number<T>, int> = 0> __Object(const T&);
    template <typename A, typename B, typename... T> __Object(const A&, const B&, const T&...);
    __Object();
};

// It ends a call's own parameters, and a template's. The values of the latter follow it.
struct __End {};
enum __Unset { __unset };
constexpr __End __no_object;
template <typename A, typename B> using __Either = std::conditional_t<__is_void(A), B, A>;
}
