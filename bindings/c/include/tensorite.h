/* What Tensorite adds to TFLite's C API. */

#ifndef TENSORITE_H
#define TENSORITE_H

#include "tensorflow/lite/c/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Makes an input and an output one buffer, so that each run leaves the output's value in the input. A slice update or
 * a scatter then writes only what changes. Allocate the tensors afterwards. */
TfLiteStatus TensoriteInterpreterBindInPlace(TfLiteInterpreter* interpreter, int32_t input, int32_t output);
TfLiteStatus TensoriteSignatureRunnerBindInPlace(TfLiteSignatureRunner* runner, const char* input, const char* output);

#ifdef __cplusplus
}
#endif

#endif
