// Fixpipe's older parameters count bursts, each a column of fractals, and the gaps between them.
// Only for a source that names FixpipeParams|QuantParams|Nz2NdParams

#if __NPU_ARCH__ == 2201 && defined(__FIRST_READING)
namespace AscendC {
struct QuantParams {
    QuantParams(QuantMode_t mode = NoQuant, uint64_t word = 0) : quantPre(mode), deqScalar(word) {}
    QuantMode_t quantPre;
    uint64_t deqScalar;
};
struct Nz2NdParams {
    bool nz2ndEn = false;
    uint16_t ndNum = 1, srcNdStride = 0, dstNdStride = 0, originalNSize = 0;
    Nz2NdParams() = default;
    Nz2NdParams(bool on, uint16_t count, uint16_t from, uint16_t to, uint16_t n)
        : nz2ndEn(on), ndNum(count), srcNdStride(from), dstNdStride(to), originalNSize(n) {}
};
template <typename T = int32_t> struct FixpipeParams {
    FixpipeParams() = default;
    FixpipeParams(uint16_t count, uint16_t length, uint16_t from, uint32_t to)
        : cburstNum(count), burstLen(length), dstStride(to), srcStride(from) {}
    uint16_t cburstNum = 1, burstLen = 1;
    uint32_t dstStride = 0;
    uint16_t srcStride = 0;
    QuantParams quantParams;
    bool reluEn = false;
    Nz2NdParams nz2ndParams;
    uint8_t unitFlag = 0;
};

template <typename T, typename D, typename U, typename... W>
inline void __fixpipe_in_bursts(const D& dst, const LocalTensor<U>& src, const FixpipeParams<U>& old,
                                const W&... scales) {
    const Nz2NdParams& nd = old.nz2ndParams;
    uint16_t rows = old.burstLen / 2;
    FixpipeParamsV220 params(nd.originalNSize, rows, old.srcStride * 16 + (rows + 15) / 16 * 16,
                             old.dstStride, old.reluEn, old.quantParams.quantPre,
                             old.quantParams.deqScalar, nd.ndNum, nd.srcNdStride, nd.dstNdStride,
                             old.unitFlag);
    if (nd.nz2ndEn) return Fixpipe<T, U, CFG_ROW_MAJOR>(dst, src, scales..., params);
    params.nSize = old.cburstNum * 16;
    params.dstStride += old.burstLen * sizeof(T) / 4;
    Fixpipe<T, U, CFG_NZ>(dst, src, scales..., params);
}
#define __FIXPIPE_IN_BURSTS(Tensor) \
    template <typename T, typename U> \
    inline void Fixpipe(const Tensor<T>& dst, const LocalTensor<U>& src, const FixpipeParams<U>& p) { \
        __fixpipe_in_bursts<T>(dst, src, p); \
    } \
    template <typename T, typename U, typename S> \
    inline void Fixpipe(const Tensor<T>& dst, const LocalTensor<U>& src, \
                        const LocalTensor<S>& scales, const FixpipeParams<U>& p) { \
        QuantMode_t mode = p.quantParams.quantPre; \
        if (mode == VDEQF16 || mode == VREQ8 || mode == VQF322B8_PRE) \
            __fixpipe_in_bursts<T>(dst, src, p, scales); \
        else \
            __fixpipe_in_bursts<T>(dst, src, p); \
    }
__FIXPIPE_IN_BURSTS(GlobalTensor)
__FIXPIPE_IN_BURSTS(LocalTensor)
#undef __FIXPIPE_IN_BURSTS
}
#endif
