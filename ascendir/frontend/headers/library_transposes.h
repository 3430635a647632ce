// The transposes that take a tiling.
// Only for a source that names ConfusionTranspose(?:Tiling)?

namespace AscendC {
template <typename T>
void ConfusionTranspose(const LocalTensor<T>& dst, const LocalTensor<T>& src, __TMP TransposeType type,
                        ConfusionTransposeTiling& t)
{
    __ConfusionTranspose(dst, src, type, t.param1, t.param2, t.param5, t.param4, t.param6 __AND_TMP);
}

template <typename T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src, __TMP TransposeType type,
               ConfusionTransposeTiling& t)
{
    ConfusionTranspose(dst, src __AND_TMP, type, t);
}
}
