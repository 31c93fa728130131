/* An input and an output as one buffer. */

#include "harness.h"
#include "tensorite.h"

/* The program is linked against TFLite, which lacks them. */
#pragma weak TensoriteInterpreterBindInPlace
#pragma weak TensoriteSignatureRunnerBindInPlace

TEST(own, a_cache_is_updated_in_place) {
    TfLiteInterpreter* interpreter = ready(API_MODEL("cache"), NULL);
    REFUSED(TensoriteInterpreterBindInPlace(interpreter, 2, 0), kTfLiteError, "int32");
    REFUSED(TensoriteInterpreterBindInPlace(interpreter, 0, 9), kTfLiteError, "no output 9");
    OK(TensoriteInterpreterBindInPlace(interpreter, 0, 0));
    OK(TfLiteInterpreterAllocateTensors(interpreter));
    for (int32_t row = 0; row < 4; row += 2) {
        OK(TfLiteTensorCopyFromBuffer(input(interpreter, 1), FLOATS(1, (float)row)));
        input(interpreter, 2)->data.i32[0] = row;
        OK(TfLiteInterpreterInvoke(interpreter));
    }
    CHECK(input(interpreter, 0)->data.f == output(interpreter, 0)->data.f);
    CHECK(holds(output(interpreter, 0), FLOATS(1, 0, 0, 0, 1, 2, 0, 0)));
    TfLiteInterpreterDelete(interpreter);
}

TEST(own, a_signature_binds_by_name) {
    TfLiteInterpreter* interpreter = create(OWN_MODEL("difference"), NULL);
    TfLiteSignatureRunner* runner = TfLiteInterpreterGetSignatureRunner(interpreter, "subtract");
    REFUSED(TensoriteSignatureRunnerBindInPlace(runner, "y", "negated"), kTfLiteError, "no input \"y\"");
    OK(TensoriteSignatureRunnerBindInPlace(runner, "x", "negated"));
    OK(TfLiteSignatureRunnerAllocateTensors(runner));
    OK(TfLiteTensorCopyFromBuffer(TfLiteSignatureRunnerGetInputTensor(runner, "x"), FLOATS(10, 20)));
    OK(TfLiteTensorCopyFromBuffer(TfLiteSignatureRunnerGetInputTensor(runner, "amount"), FLOATS(1, 2)));
    OK(TfLiteSignatureRunnerInvoke(runner));
    CHECK(holds(TfLiteSignatureRunnerGetInputTensor(runner, "x"), FLOATS(-9, -18)));
    TfLiteSignatureRunnerDelete(runner);
    TfLiteInterpreterDelete(interpreter);
}
