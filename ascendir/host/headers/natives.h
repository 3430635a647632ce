// The functions that Python answers, and the little that the compiler itself looks for in `std`.

namespace __host {
void* allocate(size_t bytes);
void copy(void* to, const void* from, size_t bytes);
void fill(void* to, int byte, size_t bytes);
int compare(const void*, size_t, const void*, size_t);
long find(const void* text, size_t, const void* part, size_t, size_t start);
size_t length(const char*);
double mathematics(const char* name, double, double);
const char* signed_text(long);
const char* unsigned_text(unsigned long);
const char* float_text(double, const char* form);
long to_integer(const char*);
double to_float(const char*);
void undefined(const char* problem);
void thrown(const char* problem);

long part(long owner, const char* kind, const char* name);
void say(long part, const char* key, const char* value);
void adopt(long owner, const char* name, long part);
void implement(const char* op, const char* role, const void* function);
void declare_argument(const char* name, const char* kind, int bits, const uint64_t* values, size_t count);
uint64_t encode_key(const uint64_t* arguments, size_t count);
uint64_t platform(const char* fact);
const char* platform_text(const char* fact);
const char* name_of(const char* enumeration, int value);
int type_bits(int type);
void complain(const char* message);
void lack_dimension(int input);
void read_values(int input, const void* values);
void answer_ourselves(const char* call);
size_t scratch(const char* routine, size_t element, size_t count);
void mirror(void* to, const void* object, size_t bytes);
void report_tiling(uint64_t key, uint32_t blocks, size_t bytes, const size_t* workspaces, size_t count);
void report_output(const int64_t* dimensions, size_t rank);
}

struct __Spot { void* address; };
void* operator new(size_t, __Spot) noexcept;

namespace std {
struct nothrow_t {};
inline constexpr nothrow_t nothrow{};
template <typename T> struct initializer_list {
    using value_type = T;
    const T* __first;
    size_t __count;
    constexpr initializer_list() : __first(nullptr), __count(0) {}
    constexpr const T* begin() const { return __first; }
    constexpr const T* end() const { return __first + __count; }
    constexpr size_t size() const { return __count; }
};
}
void* operator new(size_t, const std::nothrow_t&) noexcept;
void* operator new[](size_t, const std::nothrow_t&) noexcept;

#define assert(...) ((__VA_ARGS__) ? (void)0 : __host::thrown("fails an assertion"))
#define likely(x) (x)
#define unlikely(x) (x)
#define __builtin_expect(x, expected) (x)
// Kernel headers that hosts include have these.
#define __aicore__
#define __gm__
#define GM_ADDR uint8_t*
