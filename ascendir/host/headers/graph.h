// Types, formats, shapes and tensors, as the graph engine describes them.

namespace ge {
using graphStatus = uint32_t;
using Status = uint32_t;
using char_t = char;
using float32_t = float;
constexpr graphStatus GRAPH_SUCCESS = 0, GRAPH_FAILED = 0xFFFFFFFF, GRAPH_PARAM_INVALID = 50331649;
constexpr graphStatus GRAPH_PARAM_OUT_OF_RANGE = GRAPH_PARAM_INVALID + 1;  // Only that it is a failure counts.
constexpr Status SUCCESS = 0, FAILED = 0xFFFFFFFF;
constexpr int64_t UNKNOWN_DIM = -1, UNKNOWN_DIM_NUM = -2;
#include "enumerations.h"

// A type of fewer than 8 bits gives 1000 and its bits.
inline int GetSizeByDataType(DataType type) { int bits = __host::type_bits(type); return !bits ? -1 : bits < 8 ? 1000 + bits : bits / 8; }
inline int32_t GetPrimaryFormat(int32_t format) { return format & 0xFF; }
struct AscendString {
    std::string __text;
    AscendString(const char* text = "") : __text(text) {}
    const char* GetString() const { return __text.c_str(); }
};
struct TypeUtils {
    static std::string DataTypeToSerialString(DataType type) { return std::string("DT_") + __host::name_of("type", type); }
    static std::string FormatToSerialString(Format format) { return __host::name_of("format", format); }
    static AscendString DataTypeToAscendString(DataType type) { return DataTypeToSerialString(type).c_str(); }
    static AscendString FormatToAscendString(Format format) { return FormatToSerialString(format).c_str(); }
    static bool GetDataTypeLength(DataType type, uint32_t& length) {
        if (__host::type_bits(type)) length = GetSizeByDataType(type);
        return __host::type_bits(type);
    }
};
}

namespace gert {
class Shape {
public:
    static constexpr size_t kMaxDimNum = 25;
    static constexpr int64_t kInvalidDimValue = INT64_MIN;
    Shape() {}
    Shape(const std::initializer_list<int64_t>& all) { for (int64_t each : all) AppendDim(each); }
    size_t GetDimNum() const { return __rank; }
    void SetDimNum(size_t rank) { __rank = rank, __input = -1; }
    bool IsScalar() const { return !__rank; }
    void SetScalar() { SetDimNum(0); }
    int64_t GetDim(size_t n) const { __note(n); return n < kMaxDimNum ? __dims[n] : kInvalidDimValue; }
    void SetDim(size_t n, int64_t length) { if (n < kMaxDimNum) __dims[n] = length, __rank = std::max(__rank, n); }
    const int64_t& operator[](size_t n) const { __note(n); return __dims[n]; }
    int64_t& operator[](size_t n) { __note(n); return __dims[n]; }
    Shape& AppendDim(int64_t length) { if (__rank < kMaxDimNum) __dims[__rank++] = length; return *this; }
    int64_t GetShapeSize() const { int64_t size = 1; for (size_t n = 0; n < __rank; n++) size *= __dims[n]; return size; }
    bool operator==(const Shape& other) const { return !__host::compare(__dims, 8 * __rank, other.__dims, 8 * other.__rank); }
    bool operator!=(const Shape& other) const { return !(*this == other); }

    void __note(size_t n) const { if (n >= __rank && __input >= 0) __host::lack_dimension(__input); }
    size_t __rank = 0;
    int64_t __dims[kMaxDimNum] = {};
    int __input = -1;
};

struct StorageShape {
    Shape __origin, __storage;
    StorageShape() {}
    StorageShape(const std::initializer_list<int64_t>& origin, const std::initializer_list<int64_t>& storage) : __origin(origin), __storage(storage) {}
    const Shape& GetOriginShape() const { return __origin; }
    const Shape& GetStorageShape() const { return __storage; }
    const Shape& GetShape() const { return __origin; }
    Shape& MutableOriginShape() { return __origin; }
    Shape& MutableStorageShape() { return __storage; }
    bool operator==(const StorageShape& other) const { return __origin == other.__origin && __storage == other.__storage; }
    bool operator!=(const StorageShape& other) const { return !(*this == other); }
};

struct Stride { size_t GetDimNum() const; int64_t GetStride(size_t) const, operator[](size_t) const; };

struct StorageFormat {
    ge::Format __format;
    ge::Format GetStorageFormat() const { return __format; }
    ge::Format GetOriginFormat() const { return __format; }
};
struct CompileTimeTensorDesc : StorageFormat {
    ge::DataType __type;
    ge::DataType GetDataType() const { return __type; }
    const StorageFormat& GetFormat() const { return *this; }
};
struct Tensor : CompileTimeTensorDesc {
    StorageShape __shape;
    void* __data;
    const StorageShape& GetShape() const { return __shape; }
    const Shape& GetStorageShape() const { return __shape.__storage; }
    const Shape& GetOriginShape() const { return __shape.__origin; }
    int64_t GetShapeSize() const { return GetStorageShape().GetShapeSize(); }
    size_t GetSize() const { return (GetShapeSize() * __host::type_bits(__type) + 7) / 8; }
    const void* GetAddr() const { __host::read_values(__shape.__origin.__input, __data); return __data; }
    template <typename T> const T* GetData() const { return (const T*)GetAddr(); }
};

struct ContinuousVector {
    size_t __count;
    void* __data;
    size_t GetSize() const { return __count; }
    size_t GetCapacity() const { return __count; }
    const void* GetData() const { return __data; }
};
template <typename T> struct TypedContinuousVector : ContinuousVector {
    const T* GetData() const { return (const T*)__data; }
};
struct ContinuousVectorVector : ContinuousVector {
    const ContinuousVector* Get(size_t n) const { return (const ContinuousVector*)__data + n; }
};
template <typename T> struct Range { T* GetMin() const; T* GetMax() const; void SetMin(T*); void SetMax(T*); };
}
