// The functions that keep, drop or pad elements.
// Only for a source that names DropOut\w*|SelectWithBytesMask|(?:Un)?Pad(?:Params)?

namespace AscendC {
#ifdef __FIRST_READING
struct DropOutShapeInfo { uint32_t firstAxis = 0, srcLastAxis = 0, maskLastAxis = 0; };
struct PadParams { uint16_t leftPad = 0, rightPad = 0; int32_t padValue = 0; };
struct UnPadParams { uint16_t leftPad = 0, rightPad = 0; };

template <typename T, typename U, bool isReuseMask = true>
void SelectWithBytesMask(const LocalTensor<T>& dst, const LocalTensor<T>& src0, T src1,
                         const LocalTensor<U>& mask, const LocalTensor<uint8_t>& tmp,
                         const SelectWithBytesMaskShapeInfo& info)
{
    Select<T, U, isReuseMask>(dst, src0, src1, mask, tmp, info);
}

template <typename T, typename U, bool isReuseMask = true>
void SelectWithBytesMask(const LocalTensor<T>& dst, T src0, const LocalTensor<T>& src1,
                         const LocalTensor<U>& mask, const LocalTensor<uint8_t>& tmp,
                         const SelectWithBytesMaskShapeInfo& info)
{
    Select<T, U, isReuseMask>(dst, src0, src1, mask, tmp, info);
}

// It clears the compare mask, from which the modes with bits take their zeros.
template <typename T> void DropOutBitModeInit(const LocalTensor<T>& tmp) { __DropOutBitModeInit(tmp); }
inline void DropOutBitModeInit() { __DropOutBitModeInit(); }
#endif

// The modes for rows with gaps first close those in the mask, and step by whole blocks to do so.
template <typename T, bool isInitBitMode = false, uint32_t mode = 0>
void DropOut(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& mask,
             __TMP float keepProb, const DropOutShapeInfo& info)
{
    uint32_t rows = info.firstAxis, cols = info.srcLastAxis, given = info.maskLastAxis;
    if (mode == DROPOUT_MODE_BYTE_MISALIGN || (mode == 0 && cols < given)) {
        __DropOut<false, true>(dst, src, mask, keepProb, rows, cols, given - given % 32 __AND_TMP);
    } else if (mode == DROPOUT_MODE_BYTE_ALIGN || (mode == 0 && cols == given)) {
        __DropOut<false, false>(dst, src, mask, keepProb, 1, rows * cols, 0 __AND_TMP);
    } else if (mode == DROPOUT_MODE_BIT_ALIGN || (mode == 0 && cols == given * 8)) {
        __DropOut<true, false, isInitBitMode>(dst, src, mask, keepProb, 1, rows * cols, 0 __AND_TMP);
    } else {
        __DropOut<true, true, isInitBitMode>(
            dst, src, mask, keepProb, rows, cols, given - given % 32 __AND_TMP);
    }
}

// Rows of whole blocks keep their length, and the pad takes the place of what follows their data.
template <typename T>
void Pad(const LocalTensor<T>& dst, const LocalTensor<T>& src, PadParams& p, __TMP PadTiling& t)
{
    if (t.srcWidth * sizeof(T) % 32 == 0) {
        __Pad(dst, src, p.padValue, t.srcHeight, t.srcWidth, t.srcOriWidth, p.rightPad);
    } else {
        __PadBothEnds(dst, src, p.padValue, t.srcHeight, t.srcWidth, p.leftPad, p.rightPad,
                      t.tmpBuffer2Offset * sizeof(T) + t.tmpBuffer1RowNum * 32 __AND_TMP);
    }
}

template <typename T>
void UnPad(const LocalTensor<T>& dst, const LocalTensor<T>& src, UnPadParams& p, __TMP UnPadTiling& t)
{
    __UnPad(dst, src, t.srcHeight, t.srcWidth - p.rightPad, t.srcWidth);
}
}
