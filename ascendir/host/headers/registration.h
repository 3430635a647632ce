// How an operator is defined, and how its functions are registered.

#define __REGISTRATION __attribute__((annotate("registration")))
#define __JOINED(a, b) a##b
#define __UNIQUE(a, b) __JOINED(a, b)
// For what concerns only the graph compiler.
#define __IGNORED(Self, name) template <typename... A> Self& name(A...) { return *this; }

namespace gert {
class OpImplRegisterV2 {
    const char* __op;
    OpImplRegisterV2& __has(const char* role, const void* function) { return __host::implement(__op, role, function), *this; }
    template <typename T> static void* __create() { return new T(); }
public:
    OpImplRegisterV2(const char* op) : __op(op) {}
    OpImplRegisterV2& Tiling(ge::graphStatus (*function)(TilingContext*), size_t = 0) { return __has("tiling", (void*)function); }
    template <typename T> OpImplRegisterV2& TilingParse(ge::graphStatus (*function)(TilingParseContext*)) {
        return __has("compile info", (void*)&__create<T>).__has("tiling parse", (void*)function);
    }
    OpImplRegisterV2& InferShape(ge::graphStatus (*function)(InferShapeContext*)) { return __has("infer shape", (void*)function); }
    OpImplRegisterV2& InferDataType(ge::graphStatus (*)(InferDataTypeContext*)) { return *this; }
    OpImplRegisterV2& InputsDataDependency(std::initializer_list<int32_t>) { return *this; }
    OpImplRegisterV2& TilingInputsDataDependency(std::initializer_list<int32_t>, std::initializer_list<int> = {}) { return *this; }
    OpImplRegisterV2& OutputShapeDependOnCompute(std::initializer_list<int32_t>) { return *this; }
    __IGNORED(OpImplRegisterV2, InferShapeRange) __IGNORED(OpImplRegisterV2, GenSimplifiedKey) __IGNORED(OpImplRegisterV2, OpExecuteFunc)
};
enum TilingPlacement { TILING_ON_HOST, TILING_ON_AICPU };
}
#define IMPL_OP(op) __REGISTRATION static gert::OpImplRegisterV2 __UNIQUE(__##op##_, __LINE__) = gert::OpImplRegisterV2(#op)
#define IMPL_OP_OPTILING IMPL_OP
#define IMPL_OP_INFERSHAPE IMPL_OP

namespace ops {
enum Option { IGNORE, OPTIONAL, REQUIRED, DYNAMIC, VIRTUAL };
enum class FollowType { ALL, DTYPE, FORMAT, SHAPE };
enum class DependScope { ALL, TILING };
enum class ScalarType { UINT64, INT64, UINT32, INT32, UINT16, INT16, UINT8, INT8, FLOAT32, FLOAT16 };
enum class FormatCheckOption { DEFAULT, STRICT };
struct ScalarVar { ScalarVar(ScalarType, double) {} };

// Python keeps what is said of each part.
template <typename Self> struct __Part {
    long __number;
    template <typename T> Self& __say(const char* key, const T& value) {
        if constexpr (std::is_convertible_v<T, const char*>) __host::say(__number, key, value);
        else if constexpr (std::is_floating_point_v<T>) __say(key, __host::float_text(value, ""));
        else if constexpr (!std::is_class_v<T>) __say(key, __host::signed_text(long(value)));
        else { __say(key, "["); for (const auto& each : value) __say(key, each); __say(key, "]"); }
        return (Self&)*this;
    }
    template <typename Inner> Inner& __part(const char* kind, const char* name) {
        Inner* inner = new Inner;
        return inner->__number = __host::part(__number, kind, name), *inner;
    }
};

struct OpParamDef : __Part<OpParamDef> {
    OpParamDef& ParamType(Option option) { return __say("presence", option); }
    OpParamDef& DataType(const std::vector<ge::DataType>& all) { return __say("types", all); }
    OpParamDef& DataTypeList(const std::vector<ge::DataType>& all) { return __say("type list", all); }
    OpParamDef& Format(const std::vector<ge::Format>& all) { return __say("formats", all); }
    OpParamDef& FormatList(const std::vector<ge::Format>& all) { return __say("format list", all); }
    OpParamDef& UnknownShapeFormat(const std::vector<ge::Format>&) { return *this; }
    OpParamDef& DataTypeForBinQuery(const std::vector<ge::DataType>&) { return *this; }
    OpParamDef& FormatForBinQuery(const std::vector<ge::Format>&) { return *this; }
    OpParamDef& Follow(const char* other, FollowType type = FollowType::ALL) { return __say("follows", other).__say("follows in", type); }
    OpParamDef& Scalar() { return __say("scalar", 1); }
    OpParamDef& OutputShapeDependOnCompute() { return __say("computed shape", 1); }
    OpParamDef& InitValue(uint64_t) { return __say("initialized", 1); }
    OpParamDef& InitValue(const ScalarVar&) { return InitValue(0); }
    OpParamDef& InitValue(const std::vector<ScalarVar>&) { return InitValue(0); }
    __IGNORED(OpParamDef, AutoContiguous) __IGNORED(OpParamDef, IgnoreContiguous) __IGNORED(OpParamDef, ValueDepend)
    __IGNORED(OpParamDef, ScalarList) __IGNORED(OpParamDef, To) __IGNORED(OpParamDef, Version) __IGNORED(OpParamDef, Comment)
};

struct OpAttrDef : __Part<OpAttrDef> {
    OpAttrDef& AttrType(Option option) { return __say("presence", option); }
#define __KIND(name, kind, ...) \
    OpAttrDef& name() { return __say("kind", kind); } \
    OpAttrDef& name(const __VA_ARGS__& value) { return name().__say("default", value); }
    __KIND(Bool, "bool", bool) __KIND(Int, "int", int64_t) __KIND(Float, "float", float) __KIND(String, "string", char* const)
    __KIND(ListBool, "list bool", std::vector<bool>) __KIND(ListInt, "list int", std::vector<int64_t>)
    __KIND(ListFloat, "list float", std::vector<float>) __KIND(ListListInt, "list list int", std::vector<std::vector<int64_t>>)
#undef __KIND
    __IGNORED(OpAttrDef, Version) __IGNORED(OpAttrDef, Comment)
};

template <typename Self> struct __Signature : __Part<Self> {
    OpParamDef& Input(const char* name) { return this->template __part<OpParamDef>("input", name); }
    OpParamDef& Output(const char* name) { return this->template __part<OpParamDef>("output", name); }
};

struct OpAICoreConfig : __Signature<OpAICoreConfig> {
    OpAICoreConfig(const char* = "") { __number = __host::part(-1, "config", ""); }
    OpAICoreConfig& ExtendCfgInfo(const char* key, const char* value) { return __say(key, value); }
    __IGNORED(OpAICoreConfig, DynamicCompileStaticFlag) __IGNORED(OpAICoreConfig, DynamicFormatFlag)
    __IGNORED(OpAICoreConfig, DynamicRankSupportFlag) __IGNORED(OpAICoreConfig, DynamicShapeSupportFlag)
    __IGNORED(OpAICoreConfig, NeedCheckSupportFlag) __IGNORED(OpAICoreConfig, PrecisionReduceFlag)
};

struct OpAICoreDef {
    const char* __op;
    long __owner;
    OpAICoreDef& SetTiling(ge::graphStatus (*function)(gert::TilingContext*)) { return __host::implement(__op, "tiling", (void*)function), *this; }
    OpAICoreDef& AddConfig(const char* chip, const OpAICoreConfig& config = OpAICoreConfig()) { return __host::adopt(__owner, chip, config.__number), *this; }
    __IGNORED(OpAICoreDef, SetCheckSupport) __IGNORED(OpAICoreDef, SetOpSelectFormat) __IGNORED(OpAICoreDef, LaunchWithZeroEleOutputTensors)
};

struct OpMC2Def {
    OpMC2Def& HcclGroup(const char*) { return *this; }
    OpMC2Def& HcclGroup(const std::vector<const char*>&) { return *this; }
    __IGNORED(OpMC2Def, HcclServerType)
};

class OpDef : public __Signature<OpDef> {
    const char* __op;
public:
    explicit OpDef(const char* op) : __op(op) { __number = __host::part(-1, "operator", op); }
    OpAttrDef& Attr(const char* name) { return __part<OpAttrDef>("attribute", name); }
    OpAICoreDef& AICore() { return *new OpAICoreDef{__op, __number}; }
    OpMC2Def& MC2() { return *new OpMC2Def; }
    OpDef& SetInferShape(ge::graphStatus (*function)(gert::InferShapeContext*)) { return __host::implement(__op, "infer shape", (void*)function), *this; }
    __IGNORED(OpDef, SetInferDataType) __IGNORED(OpDef, SetInferShapeRange) __IGNORED(OpDef, FormatMatchMode)
    __IGNORED(OpDef, EnableFallBack) __IGNORED(OpDef, Comment)
};
}
#define OP_ADD(op, ...) __attribute__((annotate("definition"))) static op __definition_##op(#op)
#undef __IGNORED
