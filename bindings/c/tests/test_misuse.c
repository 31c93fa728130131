/* Mistakes give a status and a message, and leave the interpreter usable. Null handles are in abi.py. */

#include "harness.h"

static void check_runs_and_delete(TfLiteInterpreter* interpreter) {
    OK(TfLiteInterpreterAllocateTensors(interpreter));
    OK(TfLiteTensorCopyFromBuffer(input(interpreter, 0), FLOATS(1, 1)));
    OK(TfLiteInterpreterInvoke(interpreter));
    CHECK(holds(output(interpreter, 0), FLOATS(3.5, 7.5, 11.5)));
    TfLiteInterpreterDelete(interpreter);
}

TEST(own, bad_models_are_refused) {
    REFUSED(TfLiteModelCreateWithErrorReporter("<html></html>", 13, remember, messages), NULL, "web page");
    REFUSED(TfLiteModelCreateWithErrorReporter(NULL, 0, remember, messages), NULL, "empty");
    REFUSED(TfLiteModelCreateWithErrorReporter(NULL, 8, remember, messages), NULL, "is null");
    REFUSED(TfLiteModelCreateWithErrorReporter("", SIZE_MAX, remember, messages), NULL, "cannot have a size");
    REFUSED(TfLiteModelCreateFromFileWithErrorReporter("Cargo.toml", remember, messages), NULL, "Cargo.toml: not a");
    REFUSED(TfLiteModelCreateFromFileWithErrorReporter("crates", remember, messages), NULL, "crates");
    REFUSED(TfLiteModelCreateFromFileWithErrorReporter(NULL, remember, messages), NULL, "the path is null");
}

TEST(own, a_model_may_lie_at_any_address_but_not_be_cut_short) {
    size_t size;
    char *bytes = read_file(API_MODEL("dense"), &size), *shifted = malloc(size + 1);
    REFUSED(TfLiteModelCreateWithErrorReporter(bytes, size / 2, remember, messages), NULL, "TfLiteModelCreate: ");
    TfLiteModel* model = TfLiteModelCreate(memcpy(shifted + 1, bytes, size), size);
    check_runs_and_delete(TfLiteInterpreterCreate(model, NULL));
    TfLiteModelDelete(model);
    free(shifted);
    free(bytes);
}

TEST(own, calls_out_of_order) {
    TfLiteInterpreter* interpreter = create(API_MODEL("dense"), NULL);
    float scores[3];
    REFUSED(TfLiteInterpreterInvoke(interpreter), kTfLiteError, "TfLiteInterpreterInvoke: tensors are not allocated");
    REFUSED(TfLiteTensorCopyFromBuffer(input(interpreter, 0), FLOATS(1, 1)), kTfLiteError, "allocate tensors first");
    REFUSED(TfLiteTensorCopyToBuffer(output(interpreter, 0), scores, 12), kTfLiteError, "allocate tensors first");
    REFUSED(TfLiteInterpreterCancel(interpreter), kTfLiteError, "EnableCancellation");
    check_runs_and_delete(interpreter);
}

TEST(own, wrong_sizes_and_indices) {
    TfLiteInterpreter* interpreter = ready(API_MODEL("dense"), NULL);
    TfLiteTensor *x = input(interpreter, 0), *weights = TfLiteInterpreterGetTensor(interpreter, 1);
    float scores[3];
    REFUSED(TfLiteTensorCopyFromBuffer(x, FLOATS(1)), kTfLiteError, "\"features\" has 8 bytes, but the buffer has 4");
    REFUSED(TfLiteTensorCopyFromBuffer(x, NULL, 8), kTfLiteError, "the buffer is null");
    REFUSED(TfLiteTensorCopyToBuffer(x, scores, 12), kTfLiteError, "the buffer has 12");
    REFUSED(TfLiteTensorCopyToBuffer(x, NULL, 8), kTfLiteError, "the buffer is null");
    REFUSED(TfLiteTensorCopyFromBuffer(weights, FLOATS(1, 2, 3, 4, 5, 6)), kTfLiteError, "read-only");
    REFUSED(TfLiteTensorCopyToBuffer(TfLiteInterpreterGetTensor(interpreter, 3), scores, 12), kTfLiteError, "no data");
    REFUSED(TfLiteTensorDim(x, 2), -1, "no dimension 2; the count is 2");
    REFUSED(input(interpreter, 1), NULL, "no input 1");
    REFUSED(output(interpreter, -1), NULL, "no output -1");
    REFUSED(TfLiteInterpreterGetTensor(interpreter, 99), NULL, "no tensor 99");
    REFUSED(TfLiteInterpreterGetInputTensorIndex(interpreter, 1), -1, "no input 1");
    check_runs_and_delete(interpreter);
}

TEST(own, wrong_shapes) {
    TfLiteInterpreter* interpreter = ready(API_MODEL("dense"), NULL);
    REFUSED(TfLiteInterpreterResizeInputTensor(interpreter, 1, DIMS(1, 2)), kTfLiteError, "no input 1");
    REFUSED(TfLiteInterpreterResizeInputTensor(interpreter, 0, DIMS(-1, 2)), kTfLiteError, "negative size");
    REFUSED(TfLiteInterpreterResizeInputTensor(interpreter, 0, NULL, 2), kTfLiteError, "the shape is null");
    REFUSED(TfLiteInterpreterResizeInputTensor(interpreter, 0, (int[]){1}, -1), kTfLiteError, "size of -1");
    REFUSED(TfLiteInterpreterResizeInputTensor(interpreter, 0, DIMS(INT32_MAX, INT32_MAX, 4)), kTfLiteError, "Resize");
    OK(TfLiteInterpreterInvoke(interpreter));
    OK(TfLiteInterpreterResizeInputTensor(interpreter, 0, DIMS(1, 3)));
    REFUSED(TfLiteInterpreterAllocateTensors(interpreter), kTfLiteError, "FULLY_CONNECTED");
    REFUSED(TfLiteInterpreterInvoke(interpreter), kTfLiteError, "not allocated");
    OK(TfLiteInterpreterResizeInputTensor(interpreter, 0, DIMS(1, 2)));
    check_runs_and_delete(interpreter);
}

TEST(own, what_cannot_be_honoured_is_refused) {
    TfLiteDelegate foreign = {.data_ = &foreign};
    TfLiteInterpreterOptions* options = reporting_options();
    TfLiteInterpreterOptionsAddDelegate(options, &foreign);
    REFUSED(create(API_MODEL("dense"), options), NULL, "takes no delegate but");
    options = reporting_options();
    TfLiteInterpreterOptionsAddDelegate(options, NULL);
    REFUSED(create(API_MODEL("dense"), options), NULL, "the delegate is null");
    options = reporting_options();
    TfLiteInterpreterOptionsAddBuiltinOp(options, kTfLiteBuiltinMul, &(TfLiteRegistration){0}, 1, 1);
    REFUSED(create(API_MODEL("dense"), options), NULL, "builtin op 18 cannot be replaced");
    TfLiteInterpreter* interpreter = create(API_MODEL("dense"), NULL);
    REFUSED(TfLiteInterpreterModifyGraphWithDelegate(interpreter, &foreign), kTfLiteApplicationError, "no delegate");
    check_runs_and_delete(interpreter);
}
