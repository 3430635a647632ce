// DataCopy of slices, as rows of DataCopyPad.
// Only for a source that names SliceInfo

#if __NPU_ARCH__ == 2201 && defined(__FIRST_READING)
namespace AscendC {
// Along the first axis a slice has bursts of `burstLen` blocks, and along the others single
// indices. `stride` is the gap between them, and `endIndex` the last element.
struct SliceInfo {
    SliceInfo() = default;
    SliceInfo(uint32_t first, uint32_t last, uint32_t gap, uint32_t blocks, uint32_t length = 0)
        : startIndex(first), endIndex(last), stride(gap), burstLen(blocks), shapeValue(length) {}
    uint32_t startIndex = 0, endIndex = 31, stride = 0, burstLen = 32, shapeValue = 0;
    uint32_t __count(uint32_t run) const { return (endIndex - startIndex + 1 + stride) / (run + stride); }
};

// Where a slice's row of this number starts.
template <typename Tensor>
inline uint32_t __slice_row(const Tensor& tensor, const SliceInfo* slice, uint32_t rank,
                            bool has_lengths, uint32_t row) {
    uint32_t offset = slice[0].startIndex, step = 1;
#define __AXIS(n) \
    if (n < rank) { \
        step *= has_lengths ? slice[n - 1].shapeValue : tensor.GetShapeInfo().shape[n - 1]; \
        offset += step * (slice[n].startIndex + row % slice[n].__count(1) * (slice[n].stride + 1)); \
        row /= slice[n].__count(1); \
    }
#define __OUTER_AXES __AXIS(1) __AXIS(2) __AXIS(3) __AXIS(4) __AXIS(5) __AXIS(6) __AXIS(7)
    __OUTER_AXES
#undef __AXIS
    return offset;
}

template <typename T, typename D, typename S>
inline void __copy_slice(const D& dst, const S& src, const SliceInfo* to, const SliceInfo* from,
                         uint32_t rank) {
    uint32_t rows = 1, bytes = from->burstLen * 32;
#define __AXIS(n) if (n < rank) rows *= from[n].__count(1);
    __OUTER_AXES
#undef __AXIS
#undef __OUTER_AXES
    constexpr bool loads = __is_same(D, LocalTensor<T>);
    DataCopyExtParams bursts(from->__count(bytes / sizeof(T)), bytes,
                             from->stride * sizeof(T) / (loads ? 1 : 32),
                             to->stride * sizeof(T) / (loads ? 32 : 1), 0);
    for (uint32_t row = 0; row < rows; ++row) {
        D target = dst[__slice_row(dst, to, rank, from->shapeValue, row)];
        S source = src[__slice_row(src, from, rank, from->shapeValue, row)];
        if constexpr (loads) DataCopyPad(target, source, bursts, DataCopyPadExtParams<T>());
        else DataCopyPad(target, source, bursts);
    }
}
#define __COPY_SLICE(To, From) \
    template <typename T> \
    inline void DataCopy(const To<T>& dst, const From<T>& src, const SliceInfo* to, \
                         const SliceInfo* from, uint32_t rank = 1) { \
        __copy_slice<T>(dst, src, to, from, rank); \
    }
__COPY_SLICE(LocalTensor, GlobalTensor)
__COPY_SLICE(GlobalTensor, LocalTensor)
#undef __COPY_SLICE
}
#endif
