/* Signature runners. */

#include "harness.h"

static int32_t run(TfLiteSignatureRunner* runner, int32_t value) {
    OK(TfLiteSignatureRunnerAllocateTensors(runner));
    TfLiteSignatureRunnerGetInputTensor(runner, TfLiteSignatureRunnerGetInputName(runner, 0))->data.i32[0] = value;
    OK(TfLiteSignatureRunnerInvoke(runner));
    return TfLiteSignatureRunnerGetOutputTensor(runner, TfLiteSignatureRunnerGetOutputName(runner, 0))->data.i32[0];
}

TEST(common, signatures_share_variables) {
    TfLiteInterpreter* interpreter = create(API_MODEL("counter"), NULL);
    CHECK(TfLiteInterpreterGetSignatureCount(interpreter) == 2);
    CHECK(strcmp(TfLiteInterpreterGetSignatureKey(interpreter, 1), "times") == 0);
    TfLiteSignatureRunner* add = TfLiteInterpreterGetSignatureRunner(interpreter, "add");
    TfLiteSignatureRunner* times = TfLiteInterpreterGetSignatureRunner(interpreter, "times");
    CHECK(run(add, 5) == 105 && run(add, 5) == 110);
    CHECK(TfLiteSignatureRunnerInvoke(times) == kTfLiteError);
    CHECK(run(times, 2) == 220 && run(add, 1) == 111);
    TfLiteSignatureRunnerDelete(add);
    TfLiteSignatureRunnerDelete(times);
    TfLiteInterpreterDelete(interpreter);
}

TEST(common, a_signature_sorts_its_names_and_shares_the_main_graphs_tensors) {
    TfLiteInterpreter* interpreter = ready(OWN_MODEL("difference"), NULL);
    TfLiteSignatureRunner* runner = TfLiteInterpreterGetSignatureRunner(interpreter, "subtract");
    CHECK(TfLiteSignatureRunnerGetInputCount(runner) == 2 && TfLiteSignatureRunnerGetOutputCount(runner) == 2);
    CHECK(strcmp(TfLiteSignatureRunnerGetInputName(runner, 0), "amount") == 0);
    CHECK(strcmp(TfLiteSignatureRunnerGetOutputName(runner, 0), "negated") == 0);
    CHECK(TfLiteSignatureRunnerGetInputTensor(runner, "amount") == input(interpreter, 1));

    CHECK(TfLiteSignatureRunnerResizeInputTensor(runner, "x", DIMS(1, 3)) == kTfLiteError);
    CHECK(TfLiteSignatureRunnerResizeInputTensor(runner, "amount", DIMS(2, 2)) == kTfLiteError);
    OK(TfLiteSignatureRunnerResizeInputTensor(runner, "x", DIMS(2, 2)));
    OK(TfLiteSignatureRunnerAllocateTensors(runner));
    OK(TfLiteTensorCopyFromBuffer(TfLiteSignatureRunnerGetInputTensor(runner, "x"), FLOATS(10, 20, 30, 40)));
    OK(TfLiteTensorCopyFromBuffer(input(interpreter, 1), FLOATS(1, 2)));
    OK(TfLiteSignatureRunnerInvoke(runner));
    CHECK(holds(TfLiteSignatureRunnerGetOutputTensor(runner, "negated"), FLOATS(-9, -18, -29, -38)));
    CHECK(holds(output(interpreter, 0), FLOATS(9, 18, 29, 38)));
    TfLiteSignatureRunnerDelete(runner);
    TfLiteInterpreterDelete(interpreter);
}

TEST(own, a_runners_mistakes_are_explained) {
    TfLiteInterpreter* interpreter = create(OWN_MODEL("difference"), NULL);
    REFUSED(TfLiteInterpreterGetSignatureRunner(interpreter, "train"), NULL, "the model has [\"subtract\"]");
    REFUSED(TfLiteInterpreterGetSignatureRunner(interpreter, NULL), NULL, "the name is null");
    REFUSED(TfLiteInterpreterGetSignatureKey(interpreter, 1), NULL, "no signature 1");
    TfLiteSignatureRunner* runner = TfLiteInterpreterGetSignatureRunner(interpreter, "subtract");
    REFUSED(TfLiteSignatureRunnerGetInputName(runner, 2), NULL, "no input 2");
    REFUSED(TfLiteSignatureRunnerGetOutputName(runner, -1), NULL, "no output -1");
    REFUSED(TfLiteSignatureRunnerGetInputTensor(runner, "%s%n"), NULL, "no input \"%s%n\"");
    REFUSED(TfLiteSignatureRunnerGetOutputTensor(runner, "x"), NULL, "no output \"x\"");
    REFUSED(TfLiteSignatureRunnerResizeInputTensor(runner, "x", DIMS(2)), kTfLiteError, "takes [-1, 2]");
    REFUSED(TfLiteSignatureRunnerInvoke(runner), kTfLiteError, "not allocated");
    REFUSED(TfLiteSignatureRunnerCancel(runner), kTfLiteError, "EnableCancellation");
    TfLiteInterpreterDelete(interpreter);
    CHECK(TfLiteSignatureRunnerAllocateTensors(runner) == kTfLiteError);
    TfLiteSignatureRunnerDelete(runner);
}
