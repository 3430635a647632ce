// Raw memory, smart pointers and locks. Nothing is ever freed, and there is one thread.

typedef int errno_t;
#define EOK 0
inline void* memcpy(void* to, const void* from, size_t n) { return __host::copy(to, from, n), to; }
inline void* memmove(void* to, const void* from, size_t n) { return memcpy(to, from, n); }
inline void* memset(void* to, int byte, size_t n) { return __host::fill(to, byte, n), to; }
inline int memcmp(const void* a, const void* b, size_t n) { return __host::compare(a, n, b, n); }
inline errno_t memcpy_s(void* to, size_t room, const void* from, size_t n) { return !to || !from || !room || n > room ? 34 : (memcpy(to, from, n), EOK); }
inline errno_t memset_s(void* to, size_t room, int byte, size_t n) { return !to || !room || n > room ? 34 : (memset(to, byte, n), EOK); }
inline void* malloc(size_t n) { return __host::allocate(n); }
inline void free(void*) {}

namespace std {
using ::memcpy, ::memmove, ::memset, ::memcmp, ::malloc, ::free;

template <typename Owned> struct __pointer {
    using T = remove_extent_t<Owned>;
    T* __target = nullptr;
    T* get() const { return __target; }
    T* operator->() const { return __target; }
    add_lvalue_reference_t<T> operator*() const { return *__target; }
    add_lvalue_reference_t<T> operator[](size_t n) const { return __target[n]; }
    explicit operator bool() const { return __target; }
    void reset(T* target = nullptr) { __target = target; }
    T* release() { T* target = __target; __target = nullptr; return target; }
    bool operator==(nullptr_t) const { return !__target; }
    bool operator!=(nullptr_t) const { return __target; }
};
template <typename T> struct unique_ptr : __pointer<T> {
    unique_ptr(nullptr_t = nullptr) {}
    explicit unique_ptr(remove_extent_t<T>* target) { this->reset(target); }
    unique_ptr(unique_ptr&& other) { this->reset(other.release()); }
    template <typename U> unique_ptr(unique_ptr<U>&& other) { this->reset(other.release()); }
    unique_ptr& operator=(unique_ptr&& other) { this->reset(other.release()); return *this; }
};
template <typename T> struct shared_ptr : __pointer<T> {
    shared_ptr(nullptr_t = nullptr) {}
    explicit shared_ptr(remove_extent_t<T>* target) { this->reset(target); }
    template <typename U> shared_ptr(const __pointer<U>& other) { this->reset(other.get()); }
};
template <typename T, typename... A> unique_ptr<T> make_unique(A&&... parts) {
    if constexpr (is_array_v<T>) return unique_ptr<T>(new remove_extent_t<T>[(parts, ...)]());
    else return unique_ptr<T>(new T(static_cast<A&&>(parts)...));
}
template <typename T, typename... A> shared_ptr<T> make_shared(A&&... parts) { return shared_ptr<T>(new T(static_cast<A&&>(parts)...)); }

struct mutex { void lock() {} void unlock() {} };
template <typename M> struct lock_guard { explicit lock_guard(M&) {} };
template <typename M> using unique_lock = lock_guard<M>;
}
