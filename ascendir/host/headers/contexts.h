// What a tiling function and shape inference are given. One object serves as each kind of context.

namespace gert {
class RuntimeAttrs {
public:
    size_t GetAttrNum() const { return __all.size(); }
    template <typename T> const T* GetAttrPointer(size_t n) const { return n < __all.size() ? (const T*)__all[n] : nullptr; }
    const int64_t* GetInt(size_t n) const { return GetAttrPointer<int64_t>(n); }
    const float* GetFloat(size_t n) const { return GetAttrPointer<float>(n); }
    const bool* GetBool(size_t n) const { return GetAttrPointer<bool>(n); }
    const char* GetStr(size_t n) const { return GetAttrPointer<char>(n); }
    const TypedContinuousVector<int64_t>* GetListInt(size_t n) const { return GetAttrPointer<TypedContinuousVector<int64_t>>(n); }
    const TypedContinuousVector<float>* GetListFloat(size_t n) const { return GetAttrPointer<TypedContinuousVector<float>>(n); }
    const ContinuousVectorVector* GetListListInt(size_t n) const { return GetAttrPointer<ContinuousVectorVector>(n); }
    std::vector<void*> __all;
};

struct TilingData {
    char* __data;
    size_t __room, __size;
    void* GetData() const { return __data; }
    size_t GetCapacity() const { return __room; }
    size_t GetDataSize() const { return __size; }
    void SetDataSize(size_t size) { __size = size; }
    template <typename T> ge::graphStatus Append(const T* all, size_t count) {
        if (memcpy_s(__data + __size, __room - __size, all, count * sizeof(T))) return ge::GRAPH_FAILED;
        return __size += count * sizeof(T), ge::GRAPH_SUCCESS;
    }
    template <typename T> ge::graphStatus Append(const T& value) { return Append(&value, 1); }
};

struct AnchorInstanceInfo {
    size_t __start, __count;
    size_t GetInstanceStart() const { return __start; }
    size_t GetInstanceNum() const { return __count; }
};

// An absent optional input has no place among the tensors, so those after it move up.
struct __Tensors {
    std::vector<Tensor*> all;
    std::vector<AnchorInstanceInfo> parameters;
    Tensor* at(size_t n) const { return n < all.size() ? all[n] : nullptr; }
    const AnchorInstanceInfo* parameter(size_t n) const { return n < parameters.size() ? &parameters[n] : nullptr; }
    Tensor* of(size_t n, size_t k) const { return parameter(n) && k < parameters[n].__count ? all[parameters[n].__start + k] : nullptr; }
};

#define __OF_EACH_INPUT(Result, What, taken) \
    Result GetInput##What(size_t n) const { return taken(__inputs.at(n)); } \
    Result GetRequiredInput##What(size_t n) const { return taken(__inputs.of(n, 0)); } \
    Result GetOptionalInput##What(size_t n) const { return taken(__inputs.of(n, 0)); } \
    Result GetDynamicInput##What(size_t n, size_t k) const { return taken(__inputs.of(n, k)); }

class ExtendedKernelContext {
public:
    const char* GetNodeName() const { return __name; }
    const char* GetNodeType() const { return __name; }
    const RuntimeAttrs* GetAttrs() const { return &__attributes; }
    const ExtendedKernelContext* GetComputeNodeInfo() const { return this; }
    size_t GetComputeNodeInputNum() const { return __inputs.all.size(); }
    size_t GetComputeNodeOutputNum() const { return __outputs.all.size(); }
    size_t GetInputsNum() const { return __inputs.all.size(); }
    size_t GetOutputsNum() const { return __outputs.all.size(); }
    size_t GetIrInputsNum() const { return __inputs.parameters.size(); }
    size_t GetIrOutputsNum() const { return __outputs.parameters.size(); }
    const AnchorInstanceInfo* GetInputInstanceInfo(size_t n) const { return __inputs.parameter(n); }
    const AnchorInstanceInfo* GetOutputInstanceInfo(size_t n) const { return __outputs.parameter(n); }
    const AnchorInstanceInfo* GetIrInputInstanceInfo(size_t n) const { return __inputs.parameter(n); }
    const AnchorInstanceInfo* GetIrOutputInstanceInfo(size_t n) const { return __outputs.parameter(n); }
    __OF_EACH_INPUT(const CompileTimeTensorDesc*, Desc, )
    __OF_EACH_INPUT(const Tensor*, Tensor, )
    const CompileTimeTensorDesc* GetOutputDesc(size_t n) const { return __outputs.at(n); }
    fe::PlatFormInfos* GetPlatformInfo() const { return new fe::PlatFormInfos(); }

    const char* __name;
    __Tensors __inputs, __outputs;
    RuntimeAttrs __attributes;
    TilingData __tiling;
    void* __compile_info = nullptr;
    uint64_t __key = 0;
    uint32_t __blocks = 0;
    size_t __workspaces[16] = {}, __workspace_count = 0;
};
using ComputeNodeInfo = ExtendedKernelContext;

class TilingContext : public ExtendedKernelContext {
    static const StorageShape* __shape(const Tensor* tensor) { return tensor ? &tensor->__shape : nullptr; }
public:
    __OF_EACH_INPUT(const StorageShape*, Shape, __shape)
    const StorageShape* GetOutputShape(size_t n) const { return __shape(__outputs.at(n)); }
    const Tensor* GetOutputTensor(size_t n) const { return __outputs.at(n); }
    bool InputIsView(size_t) const { return false; }
    bool DynamicInputIsView(size_t, size_t) const { return false; }
    const Stride* GetInputStride(size_t) const { return nullptr; }
    const Stride* GetDynamicInputStride(size_t, size_t) const { return nullptr; }
    const void* GetCompileInfo() const { return __compile_info; }
    template <typename T> const T* GetCompileInfo() const { return (const T*)__compile_info; }
    int32_t GetDeterministic() const { return 0; }
    ge::graphStatus SetTilingKey(uint64_t key) { return __key = key, ge::GRAPH_SUCCESS; }
    uint64_t GetTilingKey() const { return __key; }
    ge::graphStatus SetBlockDim(uint32_t blocks) { return __blocks = blocks, ge::GRAPH_SUCCESS; }
    ge::graphStatus SetSimdNumBlocks(uint32_t blocks) { return SetBlockDim(blocks); }
    uint32_t GetBlockDim() const { return __blocks; }
    // These three concern the launch's placement, and nothing that the simulator models.
    ge::graphStatus SetScheduleMode(uint32_t) { return ge::GRAPH_SUCCESS; }
    ge::graphStatus SetLocalMemorySize(uint32_t) { return ge::GRAPH_SUCCESS; }
    ge::graphStatus SetNeedAtomic(bool) { return ge::GRAPH_SUCCESS; }
    TilingData* GetRawTilingData() { return &__tiling; }
    template <typename T> T* GetTilingData() { return sizeof(T) > __tiling.__room ? nullptr : (__tiling.__size = sizeof(T), (T*)__tiling.__data); }
    size_t* GetWorkspaceSizes(size_t count) { return count > 16 ? nullptr : (__workspace_count = count, __workspaces); }
    size_t GetWorkspaceNum() const { return __workspace_count; }
};

struct TilingParseContext : ExtendedKernelContext {
    template <typename T> T* GetCompiledInfo() { return (T*)__compile_info; }
};
using KernelContext = TilingParseContext;

class InferShapeContext : public ExtendedKernelContext {
    static Shape* __shape(Tensor* tensor) { return tensor ? &tensor->__shape.__origin : nullptr; }
public:
    __OF_EACH_INPUT(const Shape*, Shape, __shape)
    Shape* GetOutputShape(size_t n) { return __shape(__outputs.at(n)); }
};

// The types come from the operator's definition, so these two are only declared.
struct InferDataTypeContext : ExtendedKernelContext {
    ge::DataType GetInputDataType(size_t) const, GetOptionalInputDataType(size_t) const, GetRequiredInputDataType(size_t) const;
    ge::DataType GetOutputDataType(size_t) const, GetDynamicInputDataType(size_t, size_t) const;
    ge::graphStatus SetOutputDataType(size_t, ge::DataType);
};
struct InferShapeRangeContext : ExtendedKernelContext {};
#undef __OF_EACH_INPUT
}
