// <algorithm>, <numeric>, <iterator> and <functional>, as far as host code uses them.

namespace std {
template <typename T, size_t N> constexpr T* begin(T (&all)[N]) { return all; }
template <typename T, size_t N> constexpr T* end(T (&all)[N]) { return all + N; }
template <typename T, size_t N> constexpr size_t size(const T (&)[N]) { return N; }
template <typename C> constexpr auto begin(C& all) -> decltype(all.begin()) { return all.begin(); }
template <typename C> constexpr auto end(C& all) -> decltype(all.end()) { return all.end(); }
template <typename C> constexpr auto size(const C& all) -> decltype(all.size()) { return all.size(); }
template <typename I> constexpr ptrdiff_t distance(I from, I to) { ptrdiff_t n = 0; for (; from != to; ++from) n++; return n; }
template <typename I> I next(I at, ptrdiff_t n = 1) { for (; n > 0; n--) ++at; for (; n < 0; n++) --at; return at; }
template <typename I> I prev(I at, ptrdiff_t n = 1) { return next(at, -n); }
template <typename I> struct reverse_iterator {
    I __after;
    decltype(auto) operator*() const { return *prev(__after); }
    auto operator->() const { return &**this; }
    reverse_iterator& operator++() { --__after; return *this; }
    reverse_iterator operator++(int) { return {__after--}; }
    reverse_iterator& operator--() { ++__after; return *this; }
    reverse_iterator operator+(ptrdiff_t n) const { return {__after - n}; }
    bool operator==(const reverse_iterator& other) const { return __after == other.__after; }
    bool operator!=(const reverse_iterator& other) const { return __after != other.__after; }
};
template <typename C> struct back_insert_iterator {
    C* __all;
    void operator=(const typename C::value_type& value) { __all->push_back(value); }
    back_insert_iterator& operator*() { return *this; }
    back_insert_iterator& operator++() { return *this; }
};
template <typename C> back_insert_iterator<C> back_inserter(C& all) { return {&all}; }

#define __FUNCTOR(name, sign) \
    template <typename T = void> struct name { constexpr auto operator()(const T& a, const T& b) const { return a sign b; } }; \
    template <> struct name<void> { template <typename A, typename B> constexpr auto operator()(const A& a, const B& b) const { return a sign b; } };
__FUNCTOR(plus, +) __FUNCTOR(minus, -) __FUNCTOR(multiplies, *) __FUNCTOR(less, <) __FUNCTOR(greater, >) __FUNCTOR(equal_to, ==)
#undef __FUNCTOR
template <typename T> struct hash { size_t operator()(const T& value) const; };

template <typename I, typename P> constexpr I find_if(I at, I to, P holds) { while (at != to && !holds(*at)) ++at; return at; }
template <typename I, typename T> constexpr I find(I at, I to, const T& value) { while (at != to && !(*at == value)) ++at; return at; }
template <typename I, typename P> constexpr ptrdiff_t count_if(I at, I to, P holds) { ptrdiff_t n = 0; for (; at != to; ++at) n += bool(holds(*at)); return n; }
template <typename I, typename T> constexpr ptrdiff_t count(I at, I to, const T& value) { ptrdiff_t n = 0; for (; at != to; ++at) n += *at == value; return n; }
template <typename I, typename P> constexpr bool any_of(I at, I to, P holds) { return find_if(at, to, holds) != to; }
template <typename I, typename P> constexpr bool none_of(I at, I to, P holds) { return !any_of(at, to, holds); }
template <typename I, typename P> constexpr bool all_of(I at, I to, P holds) { while (at != to && holds(*at)) ++at; return at == to; }
template <typename I, typename F> F for_each(I at, I to, F act) { for (; at != to; ++at) act(*at); return act; }
template <typename I, typename J> bool equal(I at, I to, J other) { for (; at != to && *at == *other; ++at) ++other; return at == to; }
template <typename I, typename O> O copy(I at, I to, O out) { for (; at != to; ++at, ++out) *out = *at; return out; }
template <typename I, typename N, typename O> O copy_n(I at, N n, O out) { return copy(at, at + n, out); }
template <typename I, typename O, typename F> O transform(I at, I to, O out, F change) { for (; at != to; ++at, ++out) *out = change(*at); return out; }
template <typename I, typename T> void fill(I at, I to, const T& value) { for (; at != to; ++at) *at = value; }
template <typename I, typename N, typename T> I fill_n(I at, N n, const T& value) { fill(at, at + n, value); return at + n; }
template <typename I, typename T> void iota(I at, I to, T value) { for (; at != to; ++at) *at = value++; }
template <typename I> void reverse(I at, I to) { for (; at != to && at != --to; ++at) swap(*at, *to); }
template <typename I, typename T, typename F = plus<>> constexpr T accumulate(I at, I to, T sum, F add = F()) { for (; at != to; ++at) sum = add(sum, *at); return sum; }
template <typename I, typename L = less<>> constexpr I min_element(I at, I to, L before = L()) { I best = at; for (; at != to; ++at) if (before(*at, *best)) best = at; return best; }
template <typename I, typename L = less<>> constexpr I max_element(I at, I to, L before = L()) { I best = at; for (; at != to; ++at) if (before(*best, *at)) best = at; return best; }
template <typename I, typename T, typename L = less<>> I lower_bound(I at, I to, const T& value, L before = L()) { while (at != to && before(*at, value)) ++at; return at; }
template <typename I, typename T, typename L = less<>> I upper_bound(I at, I to, const T& value, L before = L()) { while (at != to && !before(value, *at)) ++at; return at; }
template <typename I, typename L = less<>> void stable_sort(I from, I to, L before = L()) {
    for (I at = from; at != to; ++at)
        for (I low = at; low != from && before(*low, *prev(low)); --low) swap(*low, *prev(low));
}
template <typename I, typename L = less<>> void sort(I from, I to, L before = L()) { stable_sort(from, to, before); }
template <typename I, typename P> I remove_if(I at, I to, P holds) { I out = at; for (; at != to; ++at) if (!holds(*at)) *out++ = *at; return out; }
template <typename I> I unique(I at, I to) { I out = at; for (I from = at; at != to; ++at) if (out == from || !(*prev(out) == *at)) *out++ = *at; return out; }
template <typename T> constexpr T min(initializer_list<T> all) { return *min_element(all.begin(), all.end()); }
template <typename T> constexpr T max(initializer_list<T> all) { return *max_element(all.begin(), all.end()); }
template <typename A, typename B> constexpr common_type_t<A, B> gcd(A a, B b) { return b ? gcd(b, a % b) : a < 0 ? -a : a; }
template <typename A, typename B> constexpr common_type_t<A, B> lcm(A a, B b) { return a && b ? ::abs(a / gcd(a, b) * b) : 0; }

template <typename A, typename B> bool operator!=(const pair<A, B>& a, const pair<A, B>& b) { return !(a == b); }
template <typename A, typename B> bool operator==(const pair<A, B>& a, const pair<A, B>& b) { return a.first == b.first && a.second == b.second; }
template <typename A, typename B> bool operator<(const pair<A, B>& a, const pair<A, B>& b) { return a.first < b.first || (!(b.first < a.first) && a.second < b.second); }
template <size_t K, typename T, size_t N> constexpr T& get(const array<T, N>& all) { return const_cast<T&>(all[K]); }
// A binding of a constant pair asks for these.
template <typename A, typename B> struct tuple_size<pair<A, B>> : integral_constant<size_t, 2> {};
template <size_t N, typename A, typename B> struct tuple_element<N, pair<A, B>> { using type = conditional_t<N == 0, A, B>; };
template <size_t N, typename A, typename B> auto& get(const pair<A, B>& both) {
    if constexpr (N == 0) return const_cast<A&>(both.first);
    else return const_cast<B&>(both.second);
}
template <size_t N = 0, typename... T> int __order(const tuple<T...>& a, const tuple<T...>& b) {
    if constexpr (N == sizeof...(T)) return 0;
    else return get<N>(a) < get<N>(b) ? -1 : get<N>(b) < get<N>(a) ? 1 : __order<N + 1>(a, b);
}
template <typename... T> bool operator==(const tuple<T...>& a, const tuple<T...>& b) { return __order(a, b) == 0; }
template <typename... T> bool operator!=(const tuple<T...>& a, const tuple<T...>& b) { return __order(a, b) != 0; }
template <typename T, size_t N> bool operator==(const array<T, N>& a, const array<T, N>& b) { return equal(a.begin(), a.end(), b.begin()); }
template <typename T, size_t N> bool operator!=(const array<T, N>& a, const array<T, N>& b) { return !(a == b); }
template <typename... T> bool operator<(const tuple<T...>& a, const tuple<T...>& b) { return __order(a, b) < 0; }

template <typename Signature> class function;
template <typename R, typename... A> class function<R(A...)> {
    struct __Callable { virtual R call(A...) = 0; };
    template <typename F> struct __Holding : __Callable {
        F held;
        __Holding(const F& given) : held(given) {}
        R call(A... arguments) override { return R(held(static_cast<A&&>(arguments)...)); }
    };
    __Callable* __target = nullptr;
public:
    function() {}
    function(nullptr_t) {}
    function(R (*target)(A...)) : __target(target ? new __Holding<R (*)(A...)>(target) : nullptr) {}
    template <typename F, typename = invoke_result_t<F&, A...>> function(F target) : __target(new __Holding<F>(target)) {}
    R operator()(A... arguments) const { return __target->call(static_cast<A&&>(arguments)...); }
    explicit operator bool() const { return __target; }
    bool operator==(nullptr_t) const { return !__target; }
    bool operator!=(nullptr_t) const { return __target; }
};
}

// Our iterators are pointers, so no argument would find these in `std`.
namespace __algorithms { using std::sort, std::stable_sort, std::accumulate, std::min_element, std::max_element, std::find_if, std::all_of; }
using namespace __algorithms;
