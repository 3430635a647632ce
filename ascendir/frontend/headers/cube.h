// Copies and the cube's calls, where they are more than a row.

namespace AscendC {
constexpr FixpipeConfig CFG_COLUMN_MAJOR = {CO2Layout::COLUMN_MAJOR};
constexpr IsResetLoad3dConfig IS_RESER_LOAD3D_DEFAULT_CONFIG = {true, true};
using LoadData2dParams = LoadData2DParams;
using FixpipeParamsM300 = FixpipeParamsV220;
using FixpipeParamsM310 = FixpipeParamsV220;

template <typename T> inline uint64_t __register_bits(T value) {
    if constexpr (sizeof(T) == 2) return *(uint16_t*)&value;
    else if constexpr (sizeof(T) == 4) return *(uint32_t*)&value;
    else if constexpr (sizeof(T) == 8) return *(uint64_t*)&value;
    else if constexpr (__is_class(T)) return value.bits;
    else return uint8_t(value);
}
template <typename T, TPosition = TPosition::VECIN> inline void SetPadValue(T value) {
    __set_mov_pad_val(__register_bits(value));
}
template <typename T> inline void SetLoadDataPaddingValue(T value) {
    __set_padding(__register_bits(value));
}
template <typename P> inline void Load3DSetFMatrixCal(uint16_t height, uint16_t width, const P& pads) {
    SetFmatrix(height, width, pads, FmatrixMode::FMATRIX_LEFT);
}

enum class HF32Mode { ENABLE, DISABLE };
enum class HF32TransMode { NEAREST_ZERO, NEAREST_EVEN };
inline void SetHF32Mode(HF32Mode mode) { SetHF32Mode(mode == HF32Mode::ENABLE); }
inline void SetHF32TransMode(HF32TransMode mode) {
    SetHF32TransMode(mode == HF32TransMode::NEAREST_ZERO);
}
inline void SetMMRowMajor() { SetMMLayoutTransform(true); }
inline void SetMMColumnMajor() { SetMMLayoutTransform(false); }
}
