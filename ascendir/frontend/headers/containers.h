// The standard library's tuples, pairs and arrays.
// Only for a source that names \w*tuple\w*|tie|(?:make_)?pair|array

#ifdef __FIRST_READING
namespace std {
template <size_t N, typename T> struct __part {
    T value;
    constexpr __part() : value() {}
    template <typename U> constexpr __part(int, U&& given) : value(static_cast<U&&>(given)) {}
};
template <typename Indices, typename... T> struct __parts;
template <size_t... N, typename... T> struct __parts<index_sequence<N...>, T...> : __part<N, T>... {
    constexpr __parts() {}
    template <typename... U> constexpr __parts(int, U&&... given) : __part<N, T>(0, static_cast<U&&>(given))... {}
    template <typename... U> constexpr void __take(const __parts<index_sequence<N...>, U...>& other) {
        ((static_cast<__part<N, T>&>(*this).value = static_cast<const __part<N, U>&>(other).value), ...);
    }
};
template <typename A, typename B> struct pair;
template <typename... T> struct tuple : __parts<index_sequence_for<T...>, T...> {
    constexpr tuple() {}
    template <typename = void> constexpr tuple(const T&... given) : __parts<index_sequence_for<T...>, T...>(0, given...) {}
    template <typename... U, enable_if_t<sizeof...(U) == sizeof...(T) && sizeof...(T) != 1, int> = 0>
    constexpr tuple(const tuple<U...>& other) { this->__take(other); }
    template <typename A, typename B> constexpr tuple& operator=(const pair<A, B>& both) { return *this = tuple<A, B>(both.first, both.second); }
    template <typename... U> constexpr tuple& operator=(const tuple<U...>& other) { this->__take(other); return *this; }
};
template <typename... T> tuple(T...) -> tuple<T...>;
template <typename... T> constexpr tuple<decay_t<T>...> make_tuple(T&&... parts) { return {parts...}; }
template <typename... T> constexpr tuple<T&...> tie(T&... parts) { return {parts...}; }
template <size_t N, typename T> constexpr T& get(__part<N, T>& part) { return part.value; }
template <size_t N, typename T> constexpr const T& get(const __part<N, T>& part) { return part.value; }
template <size_t N, typename T> constexpr T&& get(__part<N, T>&& part) { return static_cast<T&&>(part.value); }

template <typename T> struct tuple_size;
template <typename T> struct tuple_size<const T> : tuple_size<T> {};
template <typename... T> struct tuple_size<tuple<T...>> : integral_constant<size_t, sizeof...(T)> {};
template <typename T> constexpr size_t tuple_size_v = tuple_size<T>::value;
template <size_t N, typename T> struct tuple_element;
template <size_t N, typename T> struct tuple_element<N, const T> { using type = const typename tuple_element<N, T>::type; };
template <size_t N, typename... T> struct tuple_element<N, tuple<T...>> { using type = __type_pack_element<N, T...>; };
template <size_t N, typename T> using tuple_element_t = typename tuple_element<N, T>::type;

template <typename A, typename B> struct pair {
    A first;
    B second;
    constexpr pair() : first(), second() {}
    constexpr pair(const A& a, const B& b) : first(a), second(b) {}
};
template <typename A, typename B> constexpr pair<A, B> make_pair(A a, B b) { return {a, b}; }

template <typename T, size_t N> struct array {
    using value_type = T;
    T __elements[N];
    constexpr T& operator[](size_t n) { return __elements[n]; }
    constexpr const T& operator[](size_t n) const { return __elements[n]; }
    constexpr T* data() { return __elements; }
    constexpr const T* data() const { return __elements; }
    constexpr T* begin() { return __elements; }
    constexpr const T* begin() const { return __elements; }
    constexpr T* end() { return __elements + N; }
    constexpr const T* end() const { return __elements + N; }
    static constexpr size_t size() { return N; }
    static constexpr bool empty() { return N == 0; }
    constexpr T& at(size_t n) { return __elements[n]; }
    constexpr const T& at(size_t n) const { return __elements[n]; }
    constexpr void fill(const T& value) { for (size_t n = 0; n < N; n++) __elements[n] = value; }
};
template <typename T, typename... U> array(T, U...) -> array<T, 1 + sizeof...(U)>;
}

namespace AscendC::Std {
template <typename T> struct is_tuple : false_type {};
template <typename... T> struct is_tuple<tuple<T...>> : true_type {};
template <typename T> constexpr bool is_tuple_v = is_tuple<T>::value;
}
#endif
