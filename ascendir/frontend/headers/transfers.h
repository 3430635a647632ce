// The compiler's intrinsics for transfers and the cube on a2 and a3, as the calls that wrap them.
// Their forms with packed configuration words are left out.
// Only for a source that names copy_(?:gm|[uc]buf|matrix)_\w+|load_(?:gm|cbuf)_to_\w+|img2colv2_\w+|create_c\w+_matrix|mad|addr_cal_mode_t|set_(?:fmatrix(?:_b)?|padding|mov_pad_val|l1_3d_size|l3d_rpt|quant_pre|nd_para|fpc)

#if __NPU_ARCH__ == 2201 && defined(__FIRST_READING)
enum addr_cal_mode_t { inc, dec };

#define __AT(T, space, pointer) AscendC::__tensor_at((space T*)pointer)
#define __IN_BLOCKS(name, to, from) \
    template <typename = void> \
    inline void name(to void* dst, const from void* src, uint8_t, uint16_t count, uint16_t length, \
                     uint16_t srcGap, uint16_t dstGap) { \
        AscendC::DataCopy(__AT(uint8_t, to, dst), __AT(uint8_t, from, src), \
                          AscendC::DataCopyParams(count, length, srcGap, dstGap)); \
    }
__IN_BLOCKS(copy_gm_to_ubuf, __ubuf__, __gm__)
__IN_BLOCKS(copy_ubuf_to_ubuf, __ubuf__, __ubuf__)
__IN_BLOCKS(__copy_gm_to_cbuf, __cbuf__, __gm__)
#undef __IN_BLOCKS

// A store keeps its pointer's type, which an atomic one adds in.
template <typename T> using __Stored = std::conditional_t<__is_void(T), uint8_t, T>;
#define __TO_GM(name, from) \
    template <typename T> \
    inline void name(__gm__ T* dst, const from void* src, uint8_t, uint16_t count, uint16_t length, \
                     uint16_t srcGap, uint16_t dstGap) { \
        AscendC::DataCopy(__AT(__Stored<T>, __gm__, dst), __AT(__Stored<T>, from, src), \
                          AscendC::DataCopyParams(count, length, srcGap, dstGap)); \
    }
__TO_GM(copy_ubuf_to_gm, __ubuf__)
__TO_GM(copy_cbuf_to_gm, __cbuf__)
#undef __TO_GM

// It has no body, so a call that gets here is refused.
void __copy_gm_to_cbuf_with_padding();
template <typename = void>
inline void copy_gm_to_cbuf(__cbuf__ void* dst, const __gm__ void* src, uint8_t sid, uint16_t count,
                            uint16_t length, uint16_t srcGap, uint16_t dstGap, pad_t padding) {
    if (padding != PAD_NONE) __copy_gm_to_cbuf_with_padding();
    __copy_gm_to_cbuf(dst, src, sid, count, length, srcGap, dstGap);
}

#define __OF_WIDTH(suffix, nd2nz, Word) \
    template <typename = void> \
    inline void copy_gm_to_ubuf_align_##suffix(__ubuf__ void* dst, const __gm__ void* src, uint8_t, \
        uint16_t count, uint32_t bytes, uint8_t left, uint8_t right, uint32_t srcGap, uint32_t dstGap) { \
        AscendC::DataCopyPad(__AT(Word, __ubuf__, dst), __AT(Word, __gm__, src), \
                             AscendC::DataCopyExtParams(count, bytes, srcGap, dstGap, 0), \
                             AscendC::DataCopyPadExtParams<Word>(false, left, right, 0)); \
    } \
    template <typename T> \
    inline void copy_ubuf_to_gm_align_##suffix(__gm__ T* dst, const __ubuf__ void* src, uint8_t, \
        uint16_t count, uint32_t bytes, uint8_t, uint8_t, uint32_t srcGap, uint32_t dstGap) { \
        using S = std::conditional_t<sizeof(__Stored<T>) == sizeof(Word), __Stored<T>, Word>; \
        AscendC::DataCopyPad(__AT(S, __gm__, dst), __AT(S, __ubuf__, src), \
                             AscendC::DataCopyExtParams(count, bytes, srcGap, dstGap, 0)); \
    } \
    template <typename = void> \
    inline void copy_gm_to_cbuf_multi_nd2nz_##nd2nz(__cbuf__ void* dst, const __gm__ void* src, \
        uint8_t, uint16_t count, uint16_t n, uint16_t d, uint16_t srcMatrix, uint16_t srcRow, \
        uint16_t dstColumn, uint16_t dstRow, uint16_t dstMatrix) { \
        AscendC::DataCopy(__AT(Word, __cbuf__, dst), __AT(Word, __gm__, src), \
            AscendC::Nd2NzParams(count, n, d, srcMatrix, srcRow, dstColumn, dstRow, dstMatrix)); \
    }
__OF_WIDTH(b8, b8, int8_t)
__OF_WIDTH(b16, b16, half)
__OF_WIDTH(b32, b32s, float)
#undef __OF_WIDTH

template <typename = void>
inline void copy_cbuf_to_bt(uint64_t dst, const __cbuf__ void* src, uint16_t widens, uint16_t count,
                            uint16_t length, uint16_t srcGap, uint16_t dstGap) {
    auto table = AscendC::__local_tensor_at<float, AscendC::TPosition::C2>(dst);
    AscendC::DataCopyParams params(count, length, srcGap, dstGap);
    if (widens) AscendC::DataCopy(table, __AT(half, __cbuf__, src), params);
    else AscendC::DataCopy(table, __AT(float, __cbuf__, src), params);
}
template <typename = void>
inline void copy_cbuf_to_fbuf(__fbuf__ void* dst, const __cbuf__ void* src, uint16_t count,
                              uint16_t length, uint16_t srcGap, uint16_t dstGap) {
    AscendC::DataCopy(__AT(uint64_t, __fbuf__, dst), __AT(uint64_t, __cbuf__, src),
                      AscendC::DataCopyParams(count, length, srcGap, dstGap));
}

#define __FROM_GM(name, to) \
    template <typename T> \
    inline void name(to T* dst, const __gm__ T* src, uint16_t first, uint8_t count, \
                     uint16_t srcStride, uint16_t dstGap, uint8_t sid, addr_cal_mode_t mode) { \
        AscendC::LoadData(AscendC::__tensor_at(dst), AscendC::__tensor_at(src), \
                          AscendC::LoadData2DParams(first, count, srcStride, sid, dstGap, false, mode)); \
    }
__FROM_GM(load_gm_to_cbuf, __cbuf__)
#define __INTO_L0(name, to) \
    __FROM_GM(load_gm_to_##name, to) \
    template <typename T> \
    inline void load_cbuf_to_##name(to T* dst, const __cbuf__ T* src, uint16_t first, uint8_t count, \
        uint16_t srcStride, uint16_t dstGap, uint8_t sid, bool transposes, addr_cal_mode_t mode) { \
        AscendC::LoadData(AscendC::__tensor_at(dst), AscendC::__tensor_at(src), \
            AscendC::LoadData2DParams(first, count, srcStride, sid, dstGap, transposes, mode)); \
    } \
    template <typename T> \
    inline void load_cbuf_to_##name(to T* dst, const __cbuf__ T* src, uint16_t first, uint8_t count, \
                                    uint16_t srcStride, uint8_t sid, bool transposes) { \
        load_cbuf_to_##name(dst, src, first, count, srcStride, 0, sid, transposes, inc); \
    } \
    template <typename T> \
    inline void load_cbuf_to_##name##_transpose(to T* dst, const __cbuf__ T* src, uint16_t first, \
        uint8_t count, uint16_t srcStride, uint16_t dstGap, bool mode, uint16_t fractalGap) { \
        AscendC::LoadDataWithTranspose(AscendC::__tensor_at(dst), AscendC::__tensor_at(src), \
            AscendC::LoadData2dTransposeParams(first, count, srcStride, dstGap, fractalGap, mode)); \
    } \
    template <typename T> \
    inline void img2colv2_cbuf_to_##name(to T* dst, const __cbuf__ T* src, uint16_t k, uint16_t m, \
        uint16_t firstK, uint16_t firstM, uint8_t strideW, uint8_t strideH, uint8_t w, uint8_t h, \
        uint8_t dilationW, uint8_t dilationH, bool isWide, bool isHigh, bool transposes, \
        bool isRight, uint16_t channels) { \
        static constexpr AscendC::IsResetLoad3dConfig from_registers = {false, false}; \
        const uint8_t pads[4] = {}; \
        AscendC::LoadData<T, from_registers>(AscendC::__tensor_at(dst), AscendC::__tensor_at(src), \
            AscendC::LoadData3DParamsV2<T>(pads, 0, 0, channels, k, m, firstK, firstM, strideW, \
                strideH, w, h, dilationW, dilationH, transposes, false, 0, isWide, isHigh, isRight)); \
    }
__INTO_L0(ca, __ca__)
__INTO_L0(cb, __cb__)
#undef __INTO_L0
#undef __FROM_GM

#define __CREATE(name, to) \
    template <typename V> inline void create_##name##_matrix(to void* dst, int64_t shape, V value) { \
        using T = std::conditional_t<sizeof(V) == 2, uint16_t, uint32_t>; \
        AscendC::InitConstValue(__AT(T, to, dst), AscendC::InitConstValueParams<T>( \
            shape, shape >> 16, shape >> 32, AscendC::__register_bits(value))); \
    }
__CREATE(cbuf, __cbuf__)
__CREATE(ca, __ca__)
__CREATE(cb, __cb__)
#undef __CREATE

template <typename T, typename A, typename B>
inline void mad(__cc__ T* c, __ca__ A* a, __cb__ B* b, uint16_t m, uint16_t k, uint16_t n,
                uint8_t unitFlag, bool alignsK, bool fromTable, bool clears) {
    AscendC::MmadParams params(m, n, k, unitFlag, fromTable, clears);
    params.kDirectionAlign = alignsK;
    AscendC::Mmad(AscendC::__tensor_at(c), AscendC::__tensor_at(a), AscendC::__tensor_at(b), params);
}
template <typename T, typename A, typename B>
inline void mad(__cc__ T* c, __ca__ A* a, __cb__ B* b, uint64_t bias, uint16_t m, uint16_t k,
                uint16_t n, uint8_t unitFlag, bool alignsK, bool fromTable, bool clears) {
    if (clears || !fromTable) return mad(c, a, b, m, k, n, unitFlag, alignsK, false, clears);
    AscendC::MmadParams params(m, n, k, unitFlag, true, false);
    params.kDirectionAlign = alignsK;
    AscendC::Mmad(AscendC::__tensor_at(c), AscendC::__tensor_at(a), AscendC::__tensor_at(b),
                  AscendC::__local_tensor_at<T, AscendC::TPosition::C2>(bias), params);
}

#define __FROM_L0C(name, to) \
    template <typename T, typename U> \
    inline void name(to T* dst, __cc__ U* src, uint8_t sid, uint16_t n, uint16_t m, \
        uint32_t dstStride, uint16_t srcStride, uint8_t unitFlag, uint64_t mode, uint8_t relu, \
        bool splits, bool byRows) { \
        AscendC::DataCopy(AscendC::__tensor_at(dst), AscendC::__tensor_at(src), \
            AscendC::DataCopyCO12DstParams(n, m, dstStride, srcStride, QuantMode_t(mode), relu, \
                                           splits, byRows, sid, unitFlag)); \
    }
__FROM_L0C(copy_matrix_cc_to_gm, __gm__)
__FROM_L0C(copy_matrix_cc_to_cbuf, __cbuf__)
#undef __FROM_L0C
#undef __AT

#define __SETTER(name, ...) template <typename = void> inline void name(uint64_t word) { __VA_ARGS__; }
#define __FEATURE_MAP(side) \
    const uint8_t pads[4] = {uint8_t(word >> 32), uint8_t(word >> 40), uint8_t(word >> 48), \
                             uint8_t(word >> 56)}; \
    AscendC::SetFmatrix(uint16_t(word >> 16), uint16_t(word), pads, AscendC::FmatrixMode::side)
__SETTER(set_fmatrix, __FEATURE_MAP(FMATRIX_LEFT))
__SETTER(set_fmatrix_b, __FEATURE_MAP(FMATRIX_RIGHT))
__SETTER(set_padding, AscendC::__set_padding(word))
__SETTER(set_mov_pad_val, AscendC::__set_mov_pad_val(word))
__SETTER(set_l1_3d_size, AscendC::SetLoadDataBoundary(word))
__SETTER(set_l3d_rpt, AscendC::SetLoadDataRepeat(AscendC::LoadDataRepeatParam(word, word >> 16, word >> 24)))
__SETTER(set_quant_pre, AscendC::SetFixpipePreQuantFlag(word))
__SETTER(set_nd_para,
         AscendC::SetFixpipeNz2ndFlag(uint16_t(word), uint16_t(word >> 16), uint16_t(word >> 32)))
__SETTER(set_fpc, AscendC::SetFixPipeConfig(
    AscendC::__tensor_at((__fbuf__ uint64_t*)((word >> 8 & 255) << 7)), word >> 63))
#undef __FEATURE_MAP
#undef __SETTER
#endif
