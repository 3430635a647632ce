// The little of PyTorch's C++ that the bindings of device_verdicts.py use. Python holds the tensors.

namespace __host {
long new_tensor(const int64_t* lengths, size_t rank, int type, bool is_zero);
long rank_of(long tensor), length_of(long tensor, long axis), type_of(long tensor);
void pass_tensor(long), pass_integer(long), pass_float(double), pass_text(const char*), pass_list(const int64_t*, size_t), execute();
}

namespace at {
enum ScalarType { kFloat, kHalf, kLong, kInt, kByte, kBool };
struct TensorOptions {
    ScalarType type;
    TensorOptions dtype(ScalarType other) const { return {other}; }
};
inline TensorOptions dtype(ScalarType type) { return {type}; }
struct IntArrayRef : std::vector<int64_t> {
    IntArrayRef(std::initializer_list<int64_t> all) : vector(all) {}
    IntArrayRef(const std::vector<int64_t>& all) : vector(all) {}
    std::vector<int64_t> vec() const { return *this; }
};
struct Tensor {
    long number = -1;
    int64_t dim() const { return __host::rank_of(number); }
    int64_t size(int64_t axis) const { return __host::length_of(number, axis); }
    IntArrayRef sizes() const { std::vector<int64_t> all; for (long n = 0; n < dim(); n++) all.push_back(size(n)); return all; }
    int64_t numel() const { int64_t count = 1; for (int64_t each : sizes()) count *= each; return count; }
    ScalarType scalar_type() const { return ScalarType(__host::type_of(number)); }
    ScalarType dtype() const { return scalar_type(); }
    TensorOptions options() const { return {scalar_type()}; }
    void resize_(IntArrayRef lengths) { number = __host::new_tensor(lengths.data(), lengths.size(), dtype(), false); }
};
template <typename T> struct optional {
    T held;
    bool has_value() const { return held.number >= 0; }
    const T& value() const { return held; }
};
inline Tensor empty(IntArrayRef lengths, TensorOptions options) { return {__host::new_tensor(lengths.data(), lengths.size(), options.type, false)}; }
inline Tensor zeros(IntArrayRef lengths, TensorOptions options) { return {__host::new_tensor(lengths.data(), lengths.size(), options.type, true)}; }
inline Tensor empty_like(const Tensor& other) { return empty(other.sizes(), other.options()); }
inline Tensor empty_like(const Tensor& other, TensorOptions options) { return empty(other.sizes(), options); }
}
namespace c10 { using at::optional, at::IntArrayRef; }

template <typename T> void __pass(const T& value) {
    if constexpr (std::is_same_v<T, at::Tensor>) __host::pass_tensor(value.number);
    else if constexpr (std::is_same_v<T, at::optional<at::Tensor>>) __pass(value.held);
    else if constexpr (std::is_floating_point_v<T>) __host::pass_float(value);
    else if constexpr (std::is_integral_v<T>) __host::pass_integer(value);
    else if constexpr (std::is_convertible_v<T, std::string>) __host::pass_text(std::string(value).c_str());
    else __host::pass_list(value.data(), value.size());
}
template <typename... T> void __execute(const T&... values) { (__pass(values), ...), __host::execute(); }
#define EXEC_NPU_CMD(name, ...) __execute(__VA_ARGS__)
#define TORCH_CHECK(holds, ...) assert(holds)
#define TORCH_LIBRARY_IMPL(...) template <typename M> void __library(M m)
#define PYBIND11_MODULE(...) template <typename M> void __module(M m)
