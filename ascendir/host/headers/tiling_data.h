// The macros that declare a tiling's fields, and the arguments that its key stands for.

namespace optiling {
// Each field lies at a multiple of its size, and a struct at a multiple of 8.
template <typename Self> struct __TilingDef {
    size_t GetDataSize() const { return sizeof(Self); }
    void SetDataPtr(void* buffer) const { __host::mirror(buffer, static_cast<const Self*>(this), sizeof(Self)); }
    void SaveToBuffer(void* buffer, size_t room) const { memcpy_s(buffer, room, static_cast<const Self*>(this), sizeof(Self)); }
};
}
#define BEGIN_TILING_DATA_DEF(N) struct alignas(8) N : ::optiling::__TilingDef<N> {
#define TILING_DATA_FIELD_DEF(T, name) \
    T name##_ = T(); \
    void set_##name(T value) { name##_ = value; } \
    T get_##name() const { return name##_; }
#define TILING_DATA_FIELD_DEF_ARR(T, size, name) \
    T name##_[size] = {}; \
    void set_##name(const T* values) { memcpy(name##_, values, sizeof(name##_)); } \
    T* get_##name() { return name##_; }
#define TILING_DATA_FIELD_DEF_STRUCT(T, name) alignas(8) T name;
#define END_TILING_DATA_DEF };
#define REGISTER_TILING_DATA_CLASS(...)

struct __Argument {
    __Argument(const char* name, const char* kind, int bits, std::initializer_list<uint64_t> values) {
        __host::declare_argument(name, kind, bits, values.begin(), values.size());
    }
};
#define ASCENDC_TPL_DTYPE_DECL(name, ...) __Argument(#name, "value", 8, {})
#define ASCENDC_TPL_DATATYPE_DECL(name, ...) __Argument(#name, "type", 8, {})
#define ASCENDC_TPL_FORMAT_DECL(name, ...) __Argument(#name, "value", 8, {})
#define ASCENDC_TPL_KERNEL_TYPE_DECL(name, ...) __Argument(#name, "value", 8, {})
#define ASCENDC_TPL_BOOL_DECL(name, ...) __Argument(#name, "value", 1, {})
#define ASCENDC_TPL_UINT_DECL(name, bits, ...) __Argument(#name, "index", bits, {__VA_ARGS__})
#define ASCENDC_TPL_ARGS_DECL(op, ...) __REGISTRATION static __Argument __arguments[] = {__VA_ARGS__}
#define ASCENDC_TPL_SEL(...)
template <typename... T> uint64_t __tiling_key(T... arguments) {
    uint64_t all[] = {uint64_t(arguments)...};
    return __host::encode_key(all, sizeof...(T));
}
#define GET_TPL_TILING_KEY(...) __tiling_key(__VA_ARGS__)
#define ASCENDC_TPL_SEL_PARAM(context, ...) context->SetTilingKey(GET_TPL_TILING_KEY(__VA_ARGS__))
#define ASCENDC_TPL_UI_RANGE 0
#define ASCENDC_TPL_UI_LIST 1
#define ASCENDC_TPL_UI_MIX 2
#define ASCENDC_TPL_1_BW 1
#define ASCENDC_TPL_2_BW 2
#define ASCENDC_TPL_4_BW 4
#define ASCENDC_TPL_8_BW 8
#define ASCENDC_TPL_AIV_ONLY 0
#define ASCENDC_TPL_AIC_ONLY 1
#define ASCENDC_TPL_MIX_AIV_1_0 4
#define ASCENDC_TPL_MIX_AIC_1_0 5
#define ASCENDC_TPL_MIX_AIC_1_1 6
#define ASCENDC_TPL_MIX_AIC_1_2 7
