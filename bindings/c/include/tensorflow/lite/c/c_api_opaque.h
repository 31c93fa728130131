/* What the callbacks of a TfLiteOperator work with. Any TfLiteTensor* may be cast to an opaque one. */

#ifndef TENSORITE_C_API_OPAQUE_H
#define TENSORITE_C_API_OPAQUE_H

#include "tensorflow/lite/c/c_api.h"
#include "tensorflow/lite/c/common.h"

#ifdef __cplusplus
extern "C" {
#endif

int TfLiteOpaqueNodeNumberOfInputs(const TfLiteOpaqueNode* node);
int TfLiteOpaqueNodeNumberOfOutputs(const TfLiteOpaqueNode* node);
/* Null for an input that the model leaves out. An input's data lasts until the callback returns. */
const TfLiteOpaqueTensor* TfLiteOpaqueNodeGetInput(const TfLiteOpaqueContext* context, const TfLiteOpaqueNode* node,
                                                   int position);
TfLiteOpaqueTensor* TfLiteOpaqueNodeGetOutput(TfLiteOpaqueContext* context, const TfLiteOpaqueNode* node, int position);
/* What init returned. */
void* TfLiteOpaqueNodeGetUserData(const TfLiteOpaqueNode* node);
/* The op's custom options. */
TfLiteStatus TfLiteOpaqueNodeGetCustomInitialData(const TfLiteOpaqueNode* node, const void** data, int* size);
/* Indices for TfLiteOpaqueContextGetOpaqueTensor. They are the context's own, and not the file's. */
TfLiteStatus TfLiteOpaqueNodeInputs(const TfLiteOpaqueNode* node, const int** indices, int* count);
TfLiteStatus TfLiteOpaqueNodeOutputs(const TfLiteOpaqueNode* node, const int** indices, int* count);

TfLiteOpaqueTensor* TfLiteOpaqueContextGetOpaqueTensor(const TfLiteOpaqueContext* context, int index);
/* Gives an output a shape and the memory for it. The tensor takes `dims`, from TfLiteIntArrayCreate. */
TfLiteStatus TfLiteOpaqueContextResizeTensor(TfLiteOpaqueContext* context, TfLiteOpaqueTensor* tensor,
                                             TfLiteIntArray* dims);
/* Sends up to 2,047 bytes to the interpreter's error reporter. */
void TfLiteOpaqueContextReportError(TfLiteOpaqueContext* context, const char* format, ...);
void TfLiteOpaqueContextReportErrorVa(TfLiteOpaqueContext* context, const char* format, va_list arguments);

TfLiteType TfLiteOpaqueTensorType(const TfLiteOpaqueTensor* tensor);
int32_t TfLiteOpaqueTensorNumDims(const TfLiteOpaqueTensor* tensor);
int32_t TfLiteOpaqueTensorDim(const TfLiteOpaqueTensor* tensor, int32_t axis);
/* The same two, with -1 for a size that the model leaves open. */
TfLiteStatus TfLiteOpaqueTensorGetNumDimsSignature(const TfLiteOpaqueTensor* tensor, int32_t* rank);
TfLiteStatus TfLiteOpaqueTensorGetDimSignature(const TfLiteOpaqueTensor* tensor, int32_t axis, int32_t* size);
size_t TfLiteOpaqueTensorByteSize(const TfLiteOpaqueTensor* tensor);
void* TfLiteOpaqueTensorData(const TfLiteOpaqueTensor* tensor);
const char* TfLiteOpaqueTensorName(const TfLiteOpaqueTensor* tensor);
TfLiteQuantization TfLiteOpaqueTensorGetQuantization(const TfLiteOpaqueTensor* tensor);
TfLiteQuantizationParams TfLiteOpaqueTensorGetQuantizationParams(const TfLiteOpaqueTensor* tensor);
TfLiteAllocationType TfLiteOpaqueTensorGetAllocationType(const TfLiteOpaqueTensor* tensor);
void TfLiteOpaqueTensorSetAllocationTypeToDynamic(TfLiteOpaqueTensor* tensor);
TfLiteStatus TfLiteOpaqueTensorCopyFromBuffer(TfLiteOpaqueTensor* tensor, const void* data, size_t size);
TfLiteStatus TfLiteOpaqueTensorCopyToBuffer(const TfLiteOpaqueTensor* tensor, void* data, size_t size);

/* Strings do not end in a zero. Writing keeps the tensor's shape if the count fits it, and otherwise makes a list. */
int TfLiteOpaqueTensorGetStringCount(const TfLiteOpaqueTensor* tensor);
TfLiteStatus TfLiteOpaqueTensorGetString(const TfLiteOpaqueTensor* tensor, int index, const char** text, int* length);
TfLiteStatus TfLiteOpaqueTensorWriteString(TfLiteOpaqueTensor* tensor, const char* text, int length);
TfLiteStatus TfLiteOpaqueTensorWriteStrings(TfLiteOpaqueTensor* tensor, const char* const* texts, int count,
                                            const int* lengths);

#define TF_LITE_OPAQUE_KERNEL_LOG TfLiteOpaqueContextReportError
#define TF_LITE_OPAQUE_ENSURE(context, a) TENSORITE_REQUIRE(TF_LITE_OPAQUE_KERNEL_LOG, context, a, #a)
#define TF_LITE_OPAQUE_ENSURE_EQ(context, a, b) \
    TENSORITE_REQUIRE(TF_LITE_OPAQUE_KERNEL_LOG, context, (a) == (b), #a " == " #b)
#define TF_LITE_OPAQUE_ENSURE_TYPES_EQ TF_LITE_OPAQUE_ENSURE_EQ

#ifdef __cplusplus
}
#endif

#endif
