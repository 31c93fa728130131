/* The part of TFLite's experimental C API that its clients link. */

#ifndef TENSORITE_C_API_EXPERIMENTAL_H
#define TENSORITE_C_API_EXPERIMENTAL_H

#include "tensorflow/lite/c/c_api.h"
#include "tensorflow/lite/c/common.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Puts recurrent state, resource variables and tables back as they were before the first run. */
TfLiteStatus TfLiteInterpreterResetVariableTensors(TfLiteInterpreter* interpreter);

/* How many tensors hold recurrent state. */
int32_t TfLiteInterpreterGetVariableTensorCount(const TfLiteInterpreter* interpreter);

/* The index in the file of an input or an output. */
int32_t TfLiteInterpreterGetInputTensorIndex(const TfLiteInterpreter* interpreter, int32_t position);
int32_t TfLiteInterpreterGetOutputTensorIndex(const TfLiteInterpreter* interpreter, int32_t position);

/* Applies this library's XNNPACK or GPU delegate, before tensors are resized or allocated. Otherwise the result is
 * kTfLiteApplicationError, and the interpreter works as before. */
TfLiteStatus TfLiteInterpreterModifyGraphWithDelegate(const TfLiteInterpreter* interpreter, TfLiteDelegate* delegate);

TfLiteStatus TfLiteSignatureRunnerCancel(TfLiteSignatureRunner* runner);

/* Supplies a range of versions of a custom op. The name and the registration are copied. */
void TfLiteInterpreterOptionsAddCustomOp(TfLiteInterpreterOptions* options, const char* name,
                                         const TfLiteRegistration* registration, int32_t first, int32_t last);

/* Builtin ops cannot be replaced, so this makes TfLiteInterpreterCreate fail. */
void TfLiteInterpreterOptionsAddBuiltinOp(TfLiteInterpreterOptions* options, TfLiteBuiltinOperator code,
                                          const TfLiteRegistration* registration, int32_t first, int32_t last);

/* These have no effect: models run on the CPU, as in TFLite on a system without NNAPI. */
void TfLiteInterpreterOptionsSetUseNNAPI(TfLiteInterpreterOptions* options, bool enable);
void TfLiteInterpreterOptionsSetEnableDelegateFallback(TfLiteInterpreterOptions* options, bool enable);
void TfLiteSetAllowBufferHandleOutput(const TfLiteInterpreter* interpreter, bool allow);

#ifdef __cplusplus
}
#endif

#endif
