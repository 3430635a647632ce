// The host's side of ScaledAdd. Its tiling has a fault for ascend-check to find.
#include <algorithm>

#include "../op_kernel/scaled_add_tiling.h"
#include "register/op_def_registry.h"
#include "tiling/platform/platform_ascendc.h"

namespace optiling {
static ge::graphStatus Tile(gert::TilingContext* context)
{
    const gert::Shape& shape = context->GetInputShape(0)->GetStorageShape();
    if (shape != context->GetInputShape(1)->GetStorageShape()) {
        return ge::GRAPH_FAILED;
    }
    platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    uint32_t length = shape.GetShapeSize(), tile = 4096;
    uint32_t blocks = std::min(platform.GetCoreNumAiv(), (length + tile - 1) / tile);

    auto* tiling = context->GetTilingData<ScaledAddTiling>();
    tiling->length = length;
    tiling->perBlock = length / blocks;
    tiling->tile = tile;
    tiling->scale = *context->GetAttrs()->GetFloat(0);
    context->SetBlockDim(blocks);
    return ge::GRAPH_SUCCESS;
}

static ge::graphStatus InferShape(gert::InferShapeContext* context)
{
    *context->GetOutputShape(0) = *context->GetInputShape(0);
    return ge::GRAPH_SUCCESS;
}
}  // namespace optiling

namespace ops {
class ScaledAdd : public OpDef {
public:
    explicit ScaledAdd(const char* name) : OpDef(name)
    {
        Input("x").DataType({ge::DT_FLOAT, ge::DT_FLOAT16}).Format({ge::FORMAT_ND, ge::FORMAT_ND});
        Input("y").DataType({ge::DT_FLOAT, ge::DT_FLOAT16}).Format({ge::FORMAT_ND, ge::FORMAT_ND});
        Output("z").DataType({ge::DT_FLOAT, ge::DT_FLOAT16}).Format({ge::FORMAT_ND, ge::FORMAT_ND});
        Attr("scale").AttrType(OPTIONAL).Float(1.0);
        SetInferShape(optiling::InferShape);
        AICore().SetTiling(optiling::Tile).AddConfig("ascend910b");
    }
};
OP_ADD(ScaledAdd);
}  // namespace ops
