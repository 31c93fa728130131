/* The calls that go-tflite makes, in its order. Its way to write strings is in test_strings.c. */

#include "harness.h"

/* Its reporter passes the va_list on as if it were one argument, so only the format comes through. */
static void format_only(void* user_data, const char* format, va_list arguments) {
    (void)arguments;
    snprintf(user_data, sizeof messages, "%s", format);
}

TEST(common, a_model_in_memory_runs_with_every_option) {
    size_t size;
    char* bytes = read_file(API_MODEL("dense"), &size);
    TfLiteModel* model = TfLiteModelCreate(bytes, size);
    TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
    TfLiteInterpreterOptionsSetNumThreads(options, 4);
    TfLiteInterpreterOptionsSetErrorReporter(options, format_only, messages);
    TfLiteInterpreterOptionsSetUseNNAPI(options, false);
    TfLiteXNNPackDelegateOptions settings = TfLiteXNNPackDelegateOptionsDefault();
    settings.num_threads = 2;
    TfLiteDelegate* delegate = TfLiteXNNPackDelegateCreate(&settings);
    TfLiteInterpreterOptionsAddDelegate(options, delegate);
    TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, options);
    OK(TfLiteInterpreterAllocateTensors(interpreter));

    for (int bits = 0; bits < 4; bits++) {
        TfLiteTensor* x = input(interpreter, 0);
        CHECK(TfLiteTensorType(x) == kTfLiteFloat32 && TfLiteTensorByteSize(x) / 4 == 2);
        memcpy(TfLiteTensorData(x), FLOATS(bits & 1, bits >> 1));
        OK(TfLiteInterpreterInvoke(interpreter));
        CHECK(*(float*)TfLiteTensorData(output(interpreter, 0)) == bits + 0.5f);
        OK(TfLiteInterpreterResetVariableTensors(interpreter));
    }
    TfLiteInterpreterDelete(interpreter);
    TfLiteXNNPackDelegateDelete(delegate);
    TfLiteInterpreterOptionsDelete(options);
    TfLiteModelDelete(model);
    free(bytes);
}

TEST(own, a_message_is_whole_in_its_format) {
    CHECK(!TfLiteModelCreateFromFileWithErrorReporter("missing.tflite", format_only, messages));
    CHECK(strstr(messages, "missing.tflite"));
}

static TfLiteStatus double_it(TfLiteContext* context, TfLiteNode* node) {
    const TfLiteTensor* x = &context->tensors[node->inputs->data[0]];
    for (int i = 0; i < 2; i++) context->tensors[node->outputs->data[0]].data.f[i] = 2 * x->data.f[i];
    return kTfLiteOk;
}

TEST(own, a_registration_may_leave_its_later_fields_unset) {
    TfLiteRegistration* registration = malloc(sizeof *registration);
    registration->init = NULL;
    registration->free = NULL;
    registration->prepare = NULL;
    registration->invoke = double_it;
    TfLiteInterpreterOptions* options = reporting_options();
    TfLiteInterpreterOptionsAddCustomOp(options, "Twice", registration, 1, 1);
    free(registration);
    TfLiteInterpreter* interpreter = ready(API_MODEL("custom"), options);
    OK(TfLiteTensorCopyFromBuffer(input(interpreter, 0), FLOATS(1, -2)));
    OK(TfLiteInterpreterInvoke(interpreter));
    CHECK(holds(output(interpreter, 0), FLOATS(2, 4)));
    TfLiteInterpreterDelete(interpreter);
}
