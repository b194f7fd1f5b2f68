// A handler of XLA's typed FFI: a matrix times the attribute `factor`.

#include "xla/ffi/api/c_api.h"

XLA_FFI_Error *scale(XLA_FFI_CallFrame *frame) {
  if (frame->extension_start && frame->extension_start->type == XLA_FFI_Extension_Metadata) {
    XLA_FFI_Metadata *metadata = ((XLA_FFI_Metadata_Extension *)frame->extension_start)->metadata;
    metadata->api_version.major_version = XLA_FFI_API_MAJOR;
    metadata->api_version.minor_version = XLA_FFI_API_MINOR;
    return NULL;
  }
  XLA_FFI_Buffer *from = frame->args.args[0], *to = frame->rets.rets[0];
  float factor = *(float *)((XLA_FFI_Scalar *)frame->attrs.attrs[0])->value;
  for (int64_t i = 0; i < from->dims[0] * from->dims[1]; i++)
    ((float *)to->data)[i] = ((float *)from->data)[i] * factor;
  return NULL;
}
