/* Custom ops. Their callbacks use the functions in c_api_opaque.h. */

#ifndef TENSORITE_OPERATOR_H
#define TENSORITE_OPERATOR_H

#include <stddef.h>

#include "tensorflow/lite/builtin_ops.h"
#include "tensorflow/lite/c/c_api_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Code for one version of the custom op `name`; `code` is kTfLiteBuiltinCustom. Keep it until every interpreter that
 * was made with it is gone. The second function is TFLite 2.17's name for the first. */
TfLiteOperator* TfLiteOperatorCreate(TfLiteBuiltinOperator code, const char* name, int version, void* user_data);
TfLiteOperator* TfLiteOperatorCreateWithData(TfLiteBuiltinOperator code, const char* name, int version,
                                             void* user_data);
void TfLiteOperatorDelete(TfLiteOperator* op);

TfLiteBuiltinOperator TfLiteOperatorGetBuiltInCode(const TfLiteOperator* op);
const char* TfLiteOperatorGetCustomName(const TfLiteOperator* op);
int TfLiteOperatorGetVersion(const TfLiteOperator* op);
void* TfLiteOperatorGetUserData(const TfLiteOperator* op);

/* Each callback has a second form that also gets the operator's user data. Only invoke is required. */

/* Called for each use of the op when an interpreter is made. It returns that use's state. */
void TfLiteOperatorSetInit(TfLiteOperator* op, void* (*init)(TfLiteOpaqueContext*, const char* options, size_t size));
TfLiteStatus TfLiteOperatorSetInitWithData(TfLiteOperator* op,
                                           void* (*init)(void*, TfLiteOpaqueContext*, const char*, size_t));

/* Called with that state when the interpreter is deleted. */
void TfLiteOperatorSetFree(TfLiteOperator* op, void (*release)(TfLiteOpaqueContext*, void* state));
TfLiteStatus TfLiteOperatorSetFreeWithData(TfLiteOperator* op, void (*release)(void*, TfLiteOpaqueContext*, void*));

/* Called before the first invoke, and again when the shape of an input has changed. It sizes the outputs. */
void TfLiteOperatorSetPrepare(TfLiteOperator* op, TfLiteStatus (*prepare)(TfLiteOpaqueContext*, TfLiteOpaqueNode*));
TfLiteStatus TfLiteOperatorSetPrepareWithData(TfLiteOperator* op,
                                              TfLiteStatus (*prepare)(void*, TfLiteOpaqueContext*, TfLiteOpaqueNode*));

/* Called on every run. It fills the outputs, and may resize them. */
void TfLiteOperatorSetInvoke(TfLiteOperator* op, TfLiteStatus (*invoke)(TfLiteOpaqueContext*, TfLiteOpaqueNode*));
TfLiteStatus TfLiteOperatorSetInvokeWithData(TfLiteOperator* op,
                                             TfLiteStatus (*invoke)(void*, TfLiteOpaqueContext*, TfLiteOpaqueNode*));

/* These have no effect: runs are never asynchronous, and outputs never share an input's memory. */
void TfLiteOperatorSetAsyncKernel(TfLiteOperator* op,
                                  struct TfLiteAsyncKernel* (*kernel)(TfLiteOpaqueContext*, TfLiteOpaqueNode*));
TfLiteStatus TfLiteOperatorSetAsyncKernelWithData(
    TfLiteOperator* op, struct TfLiteAsyncKernel* (*kernel)(void*, TfLiteOpaqueContext*, TfLiteOpaqueNode*));
void TfLiteOperatorSetInplaceOperator(TfLiteOperator* op, uint64_t flags);

#ifdef __cplusplus
}
#endif

#endif
