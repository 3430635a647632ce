// A broadcast reads `dim` lengths of each shape, however long the array is that it is given.
// Only for a source that names Broad[cC]ast

namespace AscendC {
#define __BROADCAST(Name) \
    template <typename T, int32_t dim, int32_t axis, bool isReuseSource = false> \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t dstShape[dim], \
              const uint32_t srcShape[dim] __LAST_TMP) \
    { \
        uint32_t to[dim] = {dstShape[0]}, from[dim] = {srcShape[0]}; \
        if constexpr (dim > 1) { \
            to[1] = dstShape[1]; \
            from[1] = srcShape[1]; \
        } \
        Name<T, axis>(dst, src, to, from __AND_TMP); \
    }
#ifdef __FIRST_READING
#define __LAST_TMP
#else
#define __LAST_TMP , const LocalTensor<uint8_t>& tmp
#endif
__BROADCAST(Broadcast)
__BROADCAST(BroadCast)
#undef __LAST_TMP
}
