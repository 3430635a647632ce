// The lists in which an operator gets a varying number of tensors.
// Only for a source that names (?:List)?TensorDesc

#ifdef __FIRST_READING
namespace AscendC {
template <typename T> class TensorDesc {
public:
    void SetShapeAddr(uint64_t* shape) { __lengths = shape; }
    uint64_t GetDim() { return __rank; }
    uint64_t GetIndex() { return __index; }
    uint64_t GetShape(uint32_t n) { return __lengths[n]; }
    T* GetDataPtr() { return __data; }
    GlobalTensor<T> GetDataObj() {
        // The vendor's gives the size in bytes, where elements are meant.
        uint32_t size = sizeof(T);
        for (uint32_t n = 0; n < __rank; n++) size *= __lengths[n];
        GlobalTensor<T> tensor;
        tensor.SetGlobalBuffer(__data, size);
        return tensor;
    }
    uint32_t __rank = 0, __index = 0;
    uint64_t* __lengths;
    T* __data = nullptr;
};

// In words: the byte offset of the pointers, then for each tensor a header and its lengths, then
// the pointers. A header has the rank in its low half. Its high half is the count in the first,
// or else each tensor's index.
class ListTensorDesc {
public:
    ListTensorDesc() {}
    ListTensorDesc(void* list, uint32_t = ~0u, uint32_t = ~0u) { Init(list); }
    void Init(void* list, uint32_t = ~0u, uint32_t = ~0u) {
        uint64_t* words = (uint64_t*)list;
        __headers = words + 1, __pointers = words + words[0] / 8;
        uint64_t first = words[1];
        __rank = uint32_t(first), __count = first >> 32;
        if (__count == 0) __count = (*(__pointers - (__rank == 0 ? 2 : 1 + __rank)) >> 32) + 1;
    }
    uint32_t GetSize() { return __count; }
    template <typename T> T* GetDataPtr(uint32_t index) { return (T*)__pointers[index]; }
    template <typename T> void GetDesc(TensorDesc<T>& desc, uint32_t index) {
        desc.__rank = __rank, desc.__index = index, desc.__data = GetDataPtr<T>(index);
        for (uint32_t n = 0; n < __rank; n++) desc.__lengths[n] = __headers[index * (1 + __rank) + 1 + n];
    }
    uint64_t *__headers = nullptr, *__pointers = nullptr;
    uint32_t __rank = 0, __count = 0;
};
}
#endif
