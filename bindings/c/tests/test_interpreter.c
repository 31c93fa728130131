/* Models, interpreters and tensors, used rightly. */

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "harness.h"

TEST(common, versions_and_type_names) {
    CHECK(TfLiteSchemaVersion() == 3);
    CHECK(strncmp(TfLiteVersion(), "2.", 2) == 0 && strncmp(TfLiteExtensionApisVersion(), "2.", 2) == 0);
    const char* names[] = {"NOTYPE",   "FLOAT32", "INT32",     "UINT8",  "INT64",   "STRING",  "BOOL",
                           "INT16",    "COMPLEX64", "INT8",    "FLOAT16", "FLOAT64", "COMPLEX128", "UINT64",
                           "RESOURCE", "VARIANT", "UINT32",    "UINT16", "INT4",    "BFLOAT16"};
    for (TfLiteType type = kTfLiteNoType; type <= kTfLiteBFloat16; type++) {
        CHECK(strcmp(TfLiteTypeGetName(type), names[type]) == 0);
    }
}

TEST(common, fields_and_functions_agree) {
    TfLiteInterpreter* interpreter = create(API_MODEL("dense"), NULL);
    TfLiteTensor* x = input(interpreter, 0);
    CHECK(!x->data.data && x->bytes == 8);
    OK(TfLiteInterpreterAllocateTensors(interpreter));
    CHECK(TfLiteInterpreterGetInputTensorCount(interpreter) == 1);
    CHECK(TfLiteInterpreterGetOutputTensorCount(interpreter) == 1);
    CHECK(x->type == kTfLiteFloat32 && TfLiteTensorType(x) == kTfLiteFloat32);
    CHECK(strcmp(x->name, "features") == 0 && TfLiteTensorName(x) == x->name);
    CHECK(TfLiteIntArrayEqualsArray(x->dims, 2, (int[]){1, 2}));
    CHECK(TfLiteIntArrayEqualsArray(x->dims_signature, 2, (int[]){-1, 2}));
    CHECK(TfLiteTensorNumDims(x) == 2 && TfLiteTensorDim(x, 1) == 2 && TfLiteTensorByteSize(x) == 8);
    CHECK(TfLiteTensorData(x) == x->data.f && (uintptr_t)x->data.f % 64 == 0);
    CHECK(x->allocation_type == kTfLiteArenaRw && x->quantization.type == kTfLiteNoQuantization);
    CHECK(x->buffer_handle == kTfLiteNullBufferHandle && !x->delegate && !x->is_variable && !x->sparsity);
    TfLiteInterpreterDelete(interpreter);
}

TEST(common, addresses_hold_between_runs) {
    TfLiteInterpreter* interpreter = ready(API_MODEL("dense"), NULL);
    const TfLiteTensor* y = output(interpreter, 0);
    float *in = input(interpreter, 0)->data.f, *out = y->data.f;
    const TfLiteIntArray* dims = y->dims;
    for (int step = 0; step < 4; step++) {
        in[0] = (float)step;
        in[1] = 1;
        OK(TfLiteInterpreterInvoke(interpreter));
        CHECK(out[0] == step + 2.5f && out[2] == 5 * step + 6.5f);
        OK(TfLiteInterpreterResizeInputTensor(interpreter, 0, DIMS(1, 2)));
        OK(TfLiteInterpreterAllocateTensors(interpreter));
        CHECK(input(interpreter, 0)->data.f == in && output(interpreter, 0) == y);
        CHECK(y->data.f == out && y->dims == dims);
    }
    TfLiteInterpreterDelete(interpreter);
}

TEST(common, a_resize_takes_effect_at_allocation) {
    TfLiteInterpreter* interpreter = ready(API_MODEL("dense"), NULL);
    TfLiteTensor* x = input(interpreter, 0);
    const TfLiteTensor* y = output(interpreter, 0);
    OK(TfLiteInterpreterResizeInputTensor(interpreter, 0, DIMS(2, 2)));
    CHECK(x->bytes == 16 && x->dims->data[0] == 2 && !x->data.data);
    CHECK(TfLiteInterpreterInvoke(interpreter) == kTfLiteError);
    OK(TfLiteInterpreterAllocateTensors(interpreter));
    CHECK(y->bytes == 24 && y->dims->data[0] == 2);
    OK(TfLiteTensorCopyFromBuffer(x, FLOATS(1, 1, 1, 0)));
    OK(TfLiteInterpreterInvoke(interpreter));
    float scores[6];
    OK(TfLiteTensorCopyToBuffer(y, scores, sizeof scores));
    CHECK(memcmp(scores, FLOATS(3.5, 7.5, 11.5, 1.5, 3.5, 5.5)) == 0);
    TfLiteInterpreterDelete(interpreter);
}

TEST(common, callers_may_put_in_memory_of_their_own) {
    TfLiteInterpreter* interpreter = ready(API_MODEL("dense"), NULL);
    _Alignas(64) float in[16] = {1, 1}, out[16] = {0};
    input(interpreter, 0)->data.f = in;
    ((TfLiteTensor*)output(interpreter, 0))->data.f = out;
    OK(TfLiteInterpreterInvoke(interpreter));
    CHECK(out[2] == 11.5f);
    in[1] = 0;
    OK(TfLiteInterpreterInvoke(interpreter));
    CHECK(out[2] == 5.5f);
    TfLiteInterpreterDelete(interpreter);
}

TEST(common, tensors_go_by_the_files_indices) {
    TfLiteInterpreter* interpreter = ready(API_MODEL("dense"), NULL);
    CHECK(TfLiteInterpreterInputTensorIndices(interpreter)[0] == 0);
    CHECK(TfLiteInterpreterOutputTensorIndices(interpreter)[0] == 4);
    CHECK(TfLiteInterpreterGetInputTensorIndex(interpreter, 0) == 0);
    CHECK(TfLiteInterpreterGetOutputTensorIndex(interpreter, 0) == 4);
    CHECK(TfLiteInterpreterGetTensor(interpreter, 4) == output(interpreter, 0));
    const TfLiteTensor* weights = TfLiteInterpreterGetTensor(interpreter, 1);
    CHECK(weights->allocation_type == kTfLiteMmapRo && holds(weights, FLOATS(1, 2, 3, 4, 5, 6)));
    CHECK(strcmp(TfLiteInterpreterGetTensor(interpreter, 3)->name, "logits") == 0);
    TfLiteInterpreterDelete(interpreter);
}

TEST(common, quantization_is_in_both_fields) {
    TfLiteInterpreter* interpreter = ready(API_MODEL("classifier_i8"), NULL);
    const TfLiteTensor* scores = output(interpreter, 0);
    TfLiteQuantizationParams params = TfLiteTensorQuantizationParams(scores);
    CHECK(scores->type == kTfLiteInt8 && params.scale == 1.f / 256 && params.zero_point == -128);
    const TfLiteAffineQuantization* affine = scores->quantization.params;
    CHECK(scores->quantization.type == kTfLiteAffineQuantization && scores->params.scale == params.scale);
    CHECK(affine->scale->size == 1 && affine->scale->data[0] == params.scale && affine->zero_point->data[0] == -128);
    TfLiteInterpreterDelete(interpreter);
}

static float add(TfLiteInterpreter* interpreter, float amount) {
    input(interpreter, 0)->data.f[0] = amount;
    OK(TfLiteInterpreterInvoke(interpreter));
    return output(interpreter, 0)->data.f[0];
}

TEST(common, state_lasts_until_a_reset_or_a_new_allocation) {
    TfLiteInterpreter* interpreter = ready(OWN_MODEL("running_sum"), NULL);
    CHECK(TfLiteInterpreterGetVariableTensorCount(interpreter) == 1);
    TfLiteSetAllowBufferHandleOutput(interpreter, true);
    CHECK(add(interpreter, 2) == 2 && add(interpreter, 3) == 5);
    OK(TfLiteInterpreterAllocateTensors(interpreter));
    CHECK(add(interpreter, 1) == 6);
    OK(TfLiteInterpreterResetVariableTensors(interpreter));
    CHECK(add(interpreter, 1) == 1);
    OK(TfLiteInterpreterResizeInputTensor(interpreter, 0, DIMS(2, 1)));
    OK(TfLiteInterpreterResizeInputTensor(interpreter, 0, DIMS(1, 1)));
    OK(TfLiteInterpreterAllocateTensors(interpreter));
    CHECK(add(interpreter, 4) == 4);
    TfLiteInterpreterDelete(interpreter);
}

static atomic_bool has_stopped;

static void* keep_cancelling(void* interpreter) {
    while (!has_stopped) {
        OK(TfLiteInterpreterCancel(interpreter));
        sched_yield();
    }
    return NULL;
}

TEST(common, another_thread_cancels_a_loop) {
    TfLiteInterpreterOptions* first = reporting_options();
    OK(TfLiteInterpreterOptionsEnableCancellation(first, true));
    TfLiteInterpreter* interpreter = ready(API_MODEL("countdown"), TfLiteInterpreterOptionsCopy(first));
    TfLiteInterpreterOptionsDelete(first);
    input(interpreter, 0)->data.i64[0] = INT64_MAX;
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, keep_cancelling, interpreter) == 0);
    CHECK(TfLiteInterpreterInvoke(interpreter) == kTfLiteCancelled);
    has_stopped = true;
    pthread_join(thread, NULL);
    input(interpreter, 0)->data.i64[0] = 3;
    OK(TfLiteInterpreterInvoke(interpreter));
    CHECK(output(interpreter, 0)->data.i64[0] == 0);
    TfLiteInterpreterDelete(interpreter);
}

TEST(common, xnnpack_applies_to_an_interpreter) {
    TfLiteXNNPackDelegateOptions settings = TfLiteXNNPackDelegateOptionsDefault();
    settings.num_threads = 2;
    TfLiteDelegate* delegate = TfLiteXNNPackDelegateCreate(&settings);
    TfLiteInterpreter* interpreter = create(API_MODEL("dense"), NULL);
    TfLiteTensor* x = input(interpreter, 0);
    OK(TfLiteInterpreterModifyGraphWithDelegate(interpreter, delegate));
    OK(TfLiteInterpreterAllocateTensors(interpreter));
    OK(TfLiteTensorCopyFromBuffer(x, FLOATS(1, 1)));
    OK(TfLiteInterpreterInvoke(interpreter));
    CHECK(holds(output(interpreter, 0), FLOATS(3.5, 7.5, 11.5)));
    TfLiteInterpreterDelete(interpreter);
    TfLiteXNNPackDelegateDelete(delegate);
}

/* The size that the options had in older releases. */
typedef struct {
    int32_t num_threads;
    void* rest[2];
} ShortOptions;

TEST(own, default_xnnpack_options_fit_an_older_caller) {
#ifdef __x86_64__
    /* Here a large result is written through a hidden first argument. */
    void (*write_defaults)(void*) = (void (*)(void*))(void (*)(void))TfLiteXNNPackDelegateOptionsDefault;
    struct {
        ShortOptions options;
        char after[40];
    } frame, before;
    memset(&frame, 0x5a, sizeof frame);
    before = frame;
    write_defaults(&frame);
    CHECK(frame.options.num_threads == 0 && memcmp(frame.after, before.after, sizeof frame.after) == 0);
#endif
    int32_t* only_threads = calloc(1, sizeof(int32_t));
    TfLiteDelegate* delegate = TfLiteXNNPackDelegateCreate((void*)only_threads);
    CHECK(delegate);
    TfLiteXNNPackDelegateDelete(delegate);
    free(only_threads);
}
