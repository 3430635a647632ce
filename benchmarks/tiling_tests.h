// The little of gtest, and of ops-math's helpers, that its tests of tilings use. Python does the call.

namespace __host {
void give_parameters(bool is_output, const uint32_t* counts, size_t);
void give_tensor(bool is_output, int type, int format, const int64_t* lengths, size_t rank, const void* values);
void give_attribute(const char* kind, const char* json);
void expect(const char* op, const void* compile_info, uint64_t cores, uint64_t ub, bool succeeds, uint64_t key, const char* data,
            const size_t* workspaces, size_t);
}

using namespace std;

namespace testing {
struct Test { virtual void SetUp() {} virtual void TearDown() {} static void SetUpTestCase() {} };
template <typename T> struct TestWithParam : Test {
    using ParamType = T;
    static inline const T* __parameter;
    static const T& GetParam() { return *__parameter; }
};
template <typename T> const T& ValuesIn(const T& all) { return all; }
}
#define TEST_F(Fixture, name) \
    struct Fixture##_##name : Fixture { void body(); }; \
    __attribute__((annotate("test"))) void __##Fixture##_##name() { Fixture##_##name().body(); } \
    void Fixture##_##name::body()
#define TEST_P(Fixture, name) struct Fixture##_each : Fixture { void body(); }; void Fixture##_each::body()
#define INSTANTIATE_TEST_CASE_P(prefix, Fixture, all, ...) \
    __attribute__((annotate("test"))) void __##prefix##_##Fixture() { \
        for (const auto& each : all) Fixture::__parameter = &each, Fixture##_each().body(); \
    }
#define INSTANTIATE_TEST_SUITE_P INSTANTIATE_TEST_CASE_P
#define EMPTY_EXPECT_TILING_DATA ""

namespace Ops::Math {
struct AnyValue {
    std::string kind, json;
    template <typename T> static AnyValue CreateFrom(const T& value) {
        if constexpr (std::is_same_v<T, bool>) return {"bool", std::to_string(value)};
        else if constexpr (std::is_integral_v<T>) return {"int", std::to_string(value)};
        else if constexpr (std::is_floating_point_v<T>) return {"float", __host::float_text(value, "")};
        else if constexpr (std::is_convertible_v<T, std::string>) return {"string", std::string("\"") + value + "\""};
        else {
            std::string items;
            for (const auto& each : value) items += (items.empty() ? "" : ",") + CreateFrom(each).json;
            return {"list " + CreateFrom(typename T::value_type()).kind, "[" + items + "]"};
        }
    }
};
}

namespace gert {
struct TilingContextPara {
    struct TensorDescription {
        StorageShape shape;
        ge::DataType type;
        ge::Format format;
        const void* values;
        TensorDescription(const StorageShape& shape, ge::DataType type, ge::Format format, bool is_constant = false, void* values = nullptr)
            : shape(shape), type(type), format(format), values(is_constant ? values : nullptr) {}
    };
    struct OpAttr {
        Ops::Math::AnyValue value;
        OpAttr(const std::string&, const Ops::Math::AnyValue& value) : value(value) {}
    };
    std::string op;
    std::vector<TensorDescription> tensors[2];
    std::vector<OpAttr> attributes;
    std::vector<uint32_t> counts[2];
    void* compile_info;
    uint64_t cores, ub;
#define __HEAD const std::string& op, const std::vector<TensorDescription>& ins, const std::vector<TensorDescription>& outs
#define __COUNTS const std::vector<uint32_t>& in_counts, const std::vector<uint32_t>& out_counts
#define __TAIL void* compile_info = nullptr, uint64_t cores = 64, uint64_t ub = 262144, uint64_t = 4096
#define __REST compile_info(compile_info), cores(cores), ub(ub) { tensors[0] = ins, tensors[1] = outs;
    TilingContextPara(__HEAD, __TAIL) : op(op), __REST }
    TilingContextPara(__HEAD, const std::vector<OpAttr>& given, __TAIL) : op(op), attributes(given), __REST }
    TilingContextPara(__HEAD, __COUNTS, __TAIL) : op(op), __REST counts[0] = in_counts, counts[1] = out_counts; }
    TilingContextPara(__HEAD, const std::vector<OpAttr>& given, __COUNTS, __TAIL) : op(op), attributes(given), __REST counts[0] = in_counts, counts[1] = out_counts; }
};
}

inline void ExecuteTestCase(const gert::TilingContextPara& call, ge::graphStatus status = ge::GRAPH_FAILED, uint64_t key = 0,
                            const std::string& data = "", const std::vector<size_t>& workspaces = {}) {
    for (int side = 0; side < 2; side++) {
        __host::give_parameters(side, call.counts[side].data(), call.counts[side].size());
        for (const auto& each : call.tensors[side])
            __host::give_tensor(side, each.type, each.format, each.shape.__storage.__dims, each.shape.__storage.__rank, each.values);
    }
    for (const auto& each : call.attributes) __host::give_attribute(each.value.kind.c_str(), each.value.json.c_str());
    __host::expect(call.op.c_str(), call.compile_info, call.cores, call.ub, !status, key, data.c_str(), workspaces.data(), workspaces.size());
}
inline void ExecuteTestCase(const gert::TilingContextPara& call, ge::graphStatus status, uint64_t key, const std::vector<size_t>& workspaces) {
    ExecuteTestCase(call, status, key, "", workspaces);
}
