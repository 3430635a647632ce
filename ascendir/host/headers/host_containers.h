// Vectors, maps and sets. An unordered one iterates in the order of its keys.

namespace std {
template <typename T> class vector {
    T* __first = nullptr;
    size_t __count = 0, __room = 0;
public:
    using value_type = T;
    using size_type = size_t;
    using iterator = T*;
    using const_iterator = const T*;
    vector() {}
    explicit vector(size_t count) { resize(count); }
    vector(size_t count, const T& value) { resize(count, value); }
    vector(initializer_list<T> all) { assign(all.begin(), all.end()); }
    template <typename I, typename = decltype(*declval<I>())> vector(I from, I to) { assign(from, to); }
    vector(const vector& other) { assign(other.begin(), other.end()); }
    vector& operator=(const vector& other) { if (this != &other) assign(other.begin(), other.end()); return *this; }
    template <typename I, typename = decltype(*declval<I>())> void assign(I at, I to) { for (clear(); at != to; ++at) emplace_back(*at); }
    void assign(size_t count, const T& value) { clear(); resize(count, value); }
    void reserve(size_t room) {
        if (room <= __room) return;
        T* moved = (T*)__host::allocate(room * sizeof(T));
        __host::copy(moved, __first, __count * sizeof(T));
        __first = moved, __room = room;
    }
    template <typename... A> T& emplace_back(A&&... parts) {
        if (__count == __room) reserve(2 * __room + 8);
        return *new (__Spot{__first + __count++}) T(static_cast<A&&>(parts)...);
    }
    void push_back(const T& value) { emplace_back(value); }
    void push_back(T&& value) { emplace_back(move(value)); }
    void pop_back() { back(), __count--; }
    void resize(size_t count) { for (reserve(count); __count < count;) emplace_back(); __count = count; }
    void resize(size_t count, const T& value) { for (reserve(count); __count < count;) emplace_back(value); __count = count; }
    void clear() { __count = 0; }
    void swap(vector& other) { std::swap(*this, other); }
    template <typename I, typename = decltype(*declval<I>())> T* insert(const T* at, I from, I to) {
        vector added(from, to), rest(at, cend());
        size_t start = __count = at - __first;
        for (const T& each : added) emplace_back(each);
        for (const T& each : rest) emplace_back(each);
        return __first + start;
    }
    T* insert(const T* at, const T& value) { return insert(at, &value, &value + 1); }
    T* insert(const T* at, size_t count, const T& value) { vector all(count, value); return insert(at, all.begin(), all.end()); }
    T* insert(const T* at, initializer_list<T> all) { return insert(at, all.begin(), all.end()); }
    T* erase(const T* from, const T* to) { __count = copy(to, cend(), (T*)from) - __first; return (T*)from; }
    T* erase(const T* at) { return erase(at, at + 1); }
    size_t size() const { return __count; }
    size_t capacity() const { return __room; }
    bool empty() const { return !__count; }
    const T* cbegin() const { return __first; }
    const T* cend() const { return __first + __count; }
#define __ACCESS(Const) \
    Const T& operator[](size_t n) Const { if (n >= __count) __host::undefined("indexes a vector past its end"); return __first[n]; } \
    Const T& at(size_t n) Const { if (n >= __count) __host::thrown("indexes a vector past its end"); return __first[n]; } \
    Const T& front() Const { return (*this)[0]; } \
    Const T& back() Const { return (*this)[__count - 1]; } \
    Const T* data() Const { return __first; } \
    Const T* begin() Const { return __first; } \
    Const T* end() Const { return __first + __count; } \
    reverse_iterator<Const T*> rbegin() Const { return {end()}; } \
    reverse_iterator<Const T*> rend() Const { return {begin()}; }
    __ACCESS() __ACCESS(const)
#undef __ACCESS
    bool operator==(const vector& other) const { return __count == other.__count && equal(begin(), end(), other.begin()); }
    bool operator!=(const vector& other) const { return !(*this == other); }
};

// A sorted ring, so that an element never moves.
template <typename Key, typename Item, typename Less> class __sorted {
protected:
    struct __Link { __Link *next, *previous; Item* item; };
    __Link* __ring = new __Link();
    static const Key& __key(const Key& item) { return item; }
    template <typename Mapped> static const Key& __key(const pair<const Key, Mapped>& item) { return item.first; }
public:
    using key_type = Key;
    using value_type = Item;
    struct iterator {
        __Link* __at;
        Item& operator*() const { return *operator->(); }
        Item* operator->() const { if (!__at->item) __host::undefined("reads the end of a map or a set"); return __at->item; }
        iterator& operator++() { __at = __at->next; return *this; }
        iterator operator++(int) { return {(__at = __at->next)->previous}; }
        iterator& operator--() { __at = __at->previous; return *this; }
        bool operator==(const iterator& other) const { return __at == other.__at; }
        bool operator!=(const iterator& other) const { return __at != other.__at; }
    };
    using const_iterator = iterator;
    __sorted() { clear(); }
    __sorted(const __sorted& other) { *this = other; }
    __sorted& operator=(const __sorted& other) { if (this != &other) clear(), insert(other.begin(), other.end()); return *this; }
    void clear() { __ring->next = __ring->previous = __ring; }
    iterator begin() const { return {__ring->next}; }
    iterator end() const { return {__ring}; }
    iterator cbegin() const { return begin(); }
    iterator cend() const { return end(); }
    reverse_iterator<iterator> rbegin() const { return {end()}; }
    reverse_iterator<iterator> rend() const { return {begin()}; }
    size_t size() const { return distance(begin(), end()); }
    bool empty() const { return __ring->next == __ring; }
    iterator lower_bound(const Key& key) const {
        __Link* at = __ring->next;
        for (Less before; at->item && before(__key(*at->item), key);) at = at->next;
        return {at};
    }
    iterator find(const Key& key) const { iterator at = lower_bound(key); return at.__at->item && !Less()(key, __key(*at)) ? at : end(); }
    iterator upper_bound(const Key& key) const { return count(key) ? ++find(key) : lower_bound(key); }
    size_t count(const Key& key) const { return find(key) != end(); }
    pair<iterator, bool> insert(const Item& item) {
        __Link* at = lower_bound(__key(item)).__at;
        if (at->item && !Less()(__key(item), __key(*at->item))) return {iterator{at}, false};
        at->previous = at->previous->next = new __Link{at, at->previous, new Item(item)};
        return {iterator{at->previous}, true};
    }
    template <typename I> void insert(I at, I to) { for (; at != to; ++at) insert(*at); }
    template <typename... A> pair<iterator, bool> emplace(A&&... parts) { return insert(Item(static_cast<A&&>(parts)...)); }
    iterator erase(iterator at) { at.__at->next->previous = at.__at->previous; return {at.__at->previous->next = at.__at->next}; }
    size_t erase(const Key& key) { return count(key) && (erase(find(key)), true); }
};
template <typename Key, typename Less = less<Key>> struct set : __sorted<Key, const Key, Less> {
    set() {}
    set(initializer_list<Key> all) { this->insert(all.begin(), all.end()); }
    template <typename I, typename = decltype(*declval<I>())> set(I from, I to) { this->insert(from, to); }
};
template <typename Key, typename T, typename Less = less<Key>> struct map : __sorted<Key, pair<const Key, T>, Less> {
    using mapped_type = T;
    using __sorted<Key, pair<const Key, T>, Less>::insert;
    map() {}
    map(initializer_list<pair<const Key, T>> all) { insert(all.begin(), all.end()); }
    template <typename A, typename B> auto insert(const pair<A, B>& item) { return insert(pair<const Key, T>(item.first, item.second)); }
    auto insert(pair<const Key, T>&& item) { return __sorted<Key, pair<const Key, T>, Less>::insert(item); }
    T& operator[](const Key& key) { return this->count(key) ? at(key) : this->emplace(key, T()).first->second; }
    T& at(const Key& key) const { if (!this->count(key)) __host::thrown("asks a map for a key that it lacks"); return this->find(key)->second; }
};
template <typename Key, typename...> using unordered_set = set<Key>;
template <typename Key, typename T, typename...> using unordered_map = map<Key, T>;
}
