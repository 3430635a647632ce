// From a pointer to the tensor that starts there, for the intrinsics that take pointers.

namespace AscendC {
#define __TENSOR_AT(space, position) \
    template <typename T> inline LocalTensor<T> __tensor_at(const space T* p) { \
        return __local_tensor_at<T, TPosition::position>((uint64_t)p); \
    }
__TENSOR_AT(__ubuf__, VECCALC)
__TENSOR_AT(__cbuf__, A1)
__TENSOR_AT(__ca__, A2)
__TENSOR_AT(__cb__, B2)
__TENSOR_AT(__cc__, CO1)
__TENSOR_AT(__fbuf__, C2PIPE2GM)
#undef __TENSOR_AT

template <typename T> inline GlobalTensor<T> __tensor_at(const __gm__ T* p) {
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer((__gm__ T*)p);
    return tensor;
}
}

constexpr uint64_t get_imm(uint64_t address) { return address; }
