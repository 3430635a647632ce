// Strings, streams and exceptions. Copies of a string share its bytes until one may change them.

inline size_t strlen(const char* text) { return __host::length(text); }
inline int strcmp(const char* a, const char* b) { return __host::compare(a, strlen(a), b, strlen(b)); }
inline int strncmp(const char* a, const char* b, size_t n) { return __host::compare(a, std::min(strlen(a), n), b, std::min(strlen(b), n)); }
inline int atoi(const char* text) { return __host::to_integer(text); }
inline double atof(const char* text) { return __host::to_float(text); }
inline int errno;
#define ERANGE 34
inline double strtod(const char* text, char** end);
inline int tolower(int c) { return c >= 'A' && c <= 'Z' ? c + 32 : c; }
inline int toupper(int c) { return c >= 'a' && c <= 'z' ? c - 32 : c; }
inline int isdigit(int c) { return c >= '0' && c <= '9'; }
inline char* getenv(const char*) { return nullptr; }
inline void abort() { __host::thrown("aborts"); }
inline void exit(int) { __host::thrown("exits"); }
inline int printf(const char*, ...) { return 0; }
inline int fprintf(const void*, const char*, ...) { return 0; }
inline constexpr const void *stdout = nullptr, *stderr = nullptr;

namespace std {
using ::strlen, ::strcmp, ::strncmp, ::atoi, ::atof, ::tolower, ::toupper, ::isdigit, ::getenv, ::abort, ::exit, ::printf, ::fprintf, ::strtod;

class string {
    const char* __text = "";
    size_t __count = 0;
    char* __renewed(size_t count) {
        char* made = (char*)__host::allocate(count + 1);
        __host::fill(made, 0, count + 1), __host::copy(made, __text, std::min(count, __count));
        return __text = made, __count = count, made;
    }
public:
    static constexpr size_t npos = -1;
    string() {}
    string(const char* text) { append(text, strlen(text)); }
    string(const char* text, size_t count) { append(text, count); }
    string(size_t count, char each) { __host::fill(__renewed(count), each, count); }
    string& append(const char* text, size_t count) { size_t start = __count; __host::copy(__renewed(start + count) + start, text, count); return *this; }
    string& append(const string& other) { return append(other.__text, other.__count); }
    template <typename C, typename = enable_if_t<is_same_v<C, char>>> string& operator=(C one) { return *this = string(1, one); }
    string& operator+=(const string& other) { return append(other); }
    string& operator+=(char each) { return append(&each, 1); }
    void push_back(char each) { *this += each; }
    void pop_back() { __renewed(__count - 1); }
    void clear() { __renewed(0); }
    void reserve(size_t) {}
    const char* c_str() const { return __text; }
    const char* data() const { return __text; }
    size_t size() const { return __count; }
    size_t length() const { return __count; }
    bool empty() const { return !__count; }
    const char& operator[](size_t n) const { return __text[n]; }
    char& operator[](size_t n) { return __renewed(__count)[n]; }
    char front() const { return __text[0]; }
    char back() const { return __text[__count - 1]; }
    const char* begin() const { return __text; }
    const char* end() const { return __text + __count; }
    int compare(const string& other) const { return __host::compare(__text, __count, other.__text, other.__count); }
    size_t find(const string& part, size_t start = 0) const { return __host::find(__text, __count, part.__text, part.__count, start); }
    size_t find(char each, size_t start = 0) const { return __host::find(__text, __count, &each, 1, start); }
    string substr(size_t start = 0, size_t count = npos) const {
        if (start > __count) __host::thrown("takes a part of a string from past its end");
        return string(__text + start, std::min(count, __count - start));
    }
};
using string_view = string;
inline string operator+(string a, const string& b) { return a += b; }
inline string operator+(string a, char b) { return a += b; }
inline bool operator==(const string& a, const string& b) { return a.compare(b) == 0; }
inline bool operator!=(const string& a, const string& b) { return a.compare(b) != 0; }
inline bool operator<(const string& a, const string& b) { return a.compare(b) < 0; }

template <typename T> string to_string(T number) {
    if constexpr (is_floating_point_v<T>) return __host::float_text(number, "f");
    else if constexpr (is_unsigned_v<T>) return __host::unsigned_text(number);
    else return __host::signed_text(long(number));
}
inline int stoi(const string& text) { return atoi(text.c_str()); }
inline long stol(const string& text) { return __host::to_integer(text.c_str()); }
inline long stoll(const string& text) { return stol(text); }
inline unsigned long stoul(const string& text) { return stol(text); }
inline unsigned long stoull(const string& text) { return stol(text); }
inline float stof(const string& text) { return atof(text.c_str()); }
inline double stod(const string& text) { return atof(text.c_str()); }

struct ostream {
    mutable string __text;
    string str() const { return __text; }
    void str(const string& text) { __text = text; }
    void clear() {}
    ostream& operator<<(const string& text) { __text += text; return *this; }
    ostream& operator<<(const char* text) { __text += text; return *this; }
    ostream& operator<<(char each) { __text += each; return *this; }
    template <typename T, enable_if_t<is_arithmetic_v<T> || is_enum_v<T>, int> = 0> ostream& operator<<(T number) {
        if constexpr (is_floating_point_v<T>) return *this << __host::float_text(number, "g");
        else return *this << to_string(number);
    }
};
using ostringstream = ostream;
using stringstream = ostream;
struct __Console { template <typename T> const __Console& operator<<(const T&) const { return *this; } };
inline constexpr __Console cout, cerr;
inline constexpr char endl = '\n';

struct exception { const char* what() const { return ""; } };
#define __EXCEPTION(name) struct name : exception { name(const string& = "") {} };
__EXCEPTION(runtime_error) __EXCEPTION(logic_error) __EXCEPTION(invalid_argument) __EXCEPTION(out_of_range) __EXCEPTION(bad_alloc)
#undef __EXCEPTION
}
