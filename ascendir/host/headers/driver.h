// What Python calls, to fill a context and to read it afterwards.

namespace __driver {
using Context = gert::ExtendedKernelContext;
inline Context* start(const char* op, char* tiling, size_t room, void* compile_info) {
    Context* context = new Context;
    context->__name = op, context->__tiling = {tiling, room, 0}, context->__compile_info = compile_info;
    return context;
}
inline void add_parameter(Context* context, bool is_output) {
    auto& tensors = is_output ? context->__outputs : context->__inputs;
    tensors.parameters.push_back(gert::AnchorInstanceInfo{tensors.all.size(), 0});
}
inline void add_tensor(Context* context, bool is_output, int type, int format, const int64_t* dims, size_t rank, void* data) {
    auto& tensors = is_output ? context->__outputs : context->__inputs;
    auto* tensor = new gert::Tensor;
    gert::Shape& shape = tensor->__shape.__origin;
    memcpy(shape.__dims, dims, 8 * rank), shape.__rank = rank, shape.__input = is_output ? -1 : tensors.parameters.size() - 1;
    tensor->__shape.__storage = shape, tensor->__type = ge::DataType(type), tensor->__format = ge::Format(format), tensor->__data = data;
    tensors.all.push_back(tensor), tensors.parameters.back().__count++;
}
inline void add_attribute(Context* context, void* value) { context->__attributes.__all.push_back(value); }
inline void report_tiling(Context* c) { __host::report_tiling(c->__key, c->__blocks, c->__tiling.__size, c->__workspaces, c->__workspace_count); }
inline void report_outputs(Context* context) {
    for (gert::Tensor* each : context->__outputs.all) __host::report_output(each->__shape.__origin.__dims, each->__shape.__origin.__rank);
}
}
