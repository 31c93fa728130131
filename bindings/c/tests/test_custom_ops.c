/* Custom ops in both styles. */

#include "harness.h"

typedef struct {
    int inits, frees, prepares;
} Calls;

typedef struct {
    float factor;
    int8_t runs;
} Scale;

static void* scale_init(void* calls, TfLiteOpaqueContext* context, const char* options, size_t size) {
    CHECK(context && size == 1);
    ((Calls*)calls)->inits++;
    return memcpy(malloc(sizeof(Scale)), &(Scale){options[0], 0}, sizeof(Scale));
}

static void scale_free(void* calls, TfLiteOpaqueContext* context, void* state) {
    CHECK(context);
    ((Calls*)calls)->frees++;
    free(state);
}

static TfLiteStatus scale_prepare(void* calls, TfLiteOpaqueContext* context, TfLiteOpaqueNode* node) {
    ((Calls*)calls)->prepares++;
    const int* indices;
    const void* options;
    int count, size;
    OK(TfLiteOpaqueNodeInputs(node, &indices, &count));
    OK(TfLiteOpaqueNodeGetCustomInitialData(node, &options, &size));
    CHECK(count == 2 && indices[1] == kTfLiteOptionalTensor && size == 1 && TfLiteOpaqueNodeNumberOfOutputs(node) == 2);
    const TfLiteOpaqueTensor* x = TfLiteOpaqueNodeGetInput(context, node, 0);
    CHECK(x == TfLiteOpaqueContextGetOpaqueTensor(context, indices[0]));
    TF_LITE_OPAQUE_ENSURE_EQ(context, TfLiteOpaqueTensorNumDims(x), 2);
    TfLiteIntArray* dims = TfLiteIntArrayCreate(2);
    for (int axis = 0; axis < 2; axis++) dims->data[axis] = TfLiteOpaqueTensorDim(x, axis);
    return TfLiteOpaqueContextResizeTensor(context, TfLiteOpaqueNodeGetOutput(context, node, 0), dims);
}

/* The second output is this use's count of runs, above the output's zero point. */
static TfLiteStatus scale_invoke(TfLiteOpaqueContext* context, TfLiteOpaqueNode* node) {
    Scale* state = TfLiteOpaqueNodeGetUserData(node);
    const TfLiteOpaqueTensor* x = TfLiteOpaqueNodeGetInput(context, node, 0);
    const float* in = TfLiteOpaqueTensorData(x);
    float* out = TfLiteOpaqueTensorData(TfLiteOpaqueNodeGetOutput(context, node, 0));
    if (in[0] < 0) {
        TfLiteOpaqueContextReportError(context, "%s got %.1f, 100%% below %d", "Scale", in[0], 0);
        return kTfLiteError;
    }
    for (size_t i = 0; i < TfLiteOpaqueTensorByteSize(x) / sizeof *in; i++) out[i] = in[i] * state->factor;
    TfLiteOpaqueTensor* count = TfLiteOpaqueNodeGetOutput(context, node, 1);
    int8_t level = (int8_t)(++state->runs + TfLiteOpaqueTensorGetQuantizationParams(count).zero_point);
    return TfLiteOpaqueTensorCopyFromBuffer(count, &level, 1);
}

static TfLiteOperator* scale_operator(int version, Calls* calls) {
    TfLiteOperator* op = TfLiteOperatorCreateWithData(kTfLiteBuiltinCustom, "Scale", version, calls);
    OK(TfLiteOperatorSetInitWithData(op, scale_init));
    OK(TfLiteOperatorSetFreeWithData(op, scale_free));
    OK(TfLiteOperatorSetPrepareWithData(op, scale_prepare));
    TfLiteOperatorSetInvoke(op, scale_invoke);
    return op;
}

static TfLiteInterpreterOptions* with(TfLiteOperator* op) {
    TfLiteInterpreterOptions* options = reporting_options();
    TfLiteInterpreterOptionsAddOperator(options, op);
    return options;
}

static TfLiteStatus feed(TfLiteInterpreter* interpreter, const float* values, size_t size) {
    OK(TfLiteTensorCopyFromBuffer(input(interpreter, 0), values, size));
    return TfLiteInterpreterInvoke(interpreter);
}

TEST(common, each_use_of_an_operator_has_its_own_state) {
    Calls calls = {0};
    TfLiteOperator* op = scale_operator(2, &calls);
    CHECK(TfLiteOperatorGetBuiltInCode(op) == kTfLiteBuiltinCustom && TfLiteOperatorGetVersion(op) == 2);
    CHECK(strcmp(TfLiteOperatorGetCustomName(op), "Scale") == 0 && TfLiteOperatorGetUserData(op) == &calls);
    TfLiteInterpreter* first = ready(OWN_MODEL("scale_twice"), with(op));
    TfLiteInterpreter* second = ready(OWN_MODEL("scale_twice"), with(op));
    CHECK(calls.inits == 4);
    const float* out = output(first, 0)->data.f;
    OK(feed(first, FLOATS(3, 4)));
    int prepares = calls.prepares;
    OK(feed(first, FLOATS(1, 2)));
    CHECK(out[0] == 10 && out[1] == 20 && calls.prepares == prepares);
    OK(feed(second, FLOATS(1, 2)));
    CHECK(output(first, 1)->data.int8[0] == 2 + 3 && output(first, 2)->data.int8[0] == 2 - 1);
    CHECK(output(second, 1)->data.int8[0] == 1 + 3);

    OK(TfLiteInterpreterResizeInputTensor(first, 0, DIMS(2, 2)));
    OK(TfLiteInterpreterAllocateTensors(first));
    OK(feed(first, FLOATS(1, 2, 3, 4)));
    CHECK(holds(output(first, 0), FLOATS(10, 20, 30, 40)) && output(first, 0)->dims->data[0] == 2);
    REFUSED(feed(first, FLOATS(-1.5, 0, 0, 0)), kTfLiteError, "Scale got -1.5, 100% below 0");
    TfLiteInterpreterDelete(first);
    TfLiteInterpreterDelete(second);
    CHECK(calls.frees == 4);
    TfLiteOperatorDelete(op);
}

TEST(own, an_operators_failures_are_explained) {
    Calls calls = {0};
    TfLiteOperator *old = scale_operator(1, &calls), *op = scale_operator(2, &calls);
    TfLiteOperator* builtin = TfLiteOperatorCreate(kTfLiteBuiltinAdd, NULL, 1, NULL);
    REFUSED(create(OWN_MODEL("scale_twice"), NULL), NULL, "Scale: a custom op that has not been registered");
    REFUSED(create(OWN_MODEL("scale_twice"), with(old)), NULL, "Scale: version 2 has not been registered");
    REFUSED(create(API_MODEL("dense"), with(builtin)), NULL, "builtin op 0 cannot be replaced");
    REFUSED(create(API_MODEL("dense"), with(NULL)), NULL, "the operator is null");

    TfLiteInterpreter* interpreter = create(OWN_MODEL("scale_twice"), with(op));
    OK(TfLiteInterpreterResizeInputTensor(interpreter, 0, DIMS(2)));
    OK(TfLiteInterpreterAllocateTensors(interpreter));
    REFUSED(feed(interpreter, FLOATS(1, 2)), kTfLiteError, "expected TfLiteOpaqueTensorNumDims(x) == 2");
    TfLiteInterpreterDelete(interpreter);
    TfLiteOperatorSetInvoke(op, NULL);
    interpreter = ready(OWN_MODEL("scale_twice"), with(op));
    REFUSED(feed(interpreter, FLOATS(1, 2)), kTfLiteError, "no invoke callback");
    TfLiteInterpreterDelete(interpreter);
    TfLiteOperatorDelete(old);
    TfLiteOperatorDelete(op);
    TfLiteOperatorDelete(builtin);
}

/* An op in the older style. It keeps the negative numbers, by way of a temporary, so its shape depends on data. */

static void* filter_init(TfLiteContext* context, const char* options, size_t size) {
    CHECK(size == 3 && memcmp(options, "abc", 3) == 0);
    int* temporary = malloc(sizeof(int));
    OK(context->AddTensors(context, 1, temporary));
    return temporary;
}

static void filter_free(TfLiteContext* context, void* state) {
    CHECK(context);
    free(state);
}

static TfLiteStatus filter_prepare(TfLiteContext* context, TfLiteNode* node) {
    TfLiteIntArrayFree(node->temporaries);
    node->temporaries = TfLiteIntArrayCreate(1);
    node->temporaries->data[0] = *(int*)node->user_data;
    TfLiteTensor* scratch = &context->tensors[node->temporaries->data[0]];
    scratch->type = kTfLiteFloat32;
    scratch->allocation_type = kTfLiteArenaRw;
    TfLiteOpaqueTensorSetAllocationTypeToDynamic((void*)&context->tensors[node->outputs->data[0]]);
    return context->ResizeTensor(context, scratch, TfLiteIntArrayCopy(context->tensors[node->inputs->data[0]].dims));
}

static TfLiteStatus filter_invoke(TfLiteContext* context, TfLiteNode* node) {
    TfLiteTensor *x = &context->tensors[node->inputs->data[0]], *y = &context->tensors[node->outputs->data[0]];
    float* kept = context->tensors[node->temporaries->data[0]].data.f;
    int count = 0;
    for (int i = 0; i < x->dims->data[0]; i++) {
        if (x->data.f[i] < 0) kept[count++] = x->data.f[i];
    }
    TF_LITE_ENSURE(context, count > 0);
    TfLiteIntArray* dims = TfLiteIntArrayCreate(1);
    dims->data[0] = count;
    TF_LITE_ENSURE_OK(context, context->ResizeTensor(context, y, dims));
    memcpy(y->data.f, kept, y->bytes);
    return kTfLiteOk;
}

static TfLiteInterpreter* registered(TfLiteRegistration registration) {
    TfLiteInterpreterOptions* options = reporting_options();
    TfLiteInterpreterOptionsAddCustomOp(options, "Twice", &registration, 1, 3);
    return ready(API_MODEL("custom"), options);
}

TEST(common, a_registration_has_temporaries_and_shapes_that_depend_on_data) {
    TfLiteInterpreter* interpreter = registered((TfLiteRegistration){
        .init = filter_init, .free = filter_free, .prepare = filter_prepare, .invoke = filter_invoke});
    OK(feed(interpreter, FLOATS(1, -2)));
    CHECK(holds(output(interpreter, 0), FLOATS(2)));
    OK(feed(interpreter, FLOATS(-1, -2)));
    CHECK(holds(output(interpreter, 0), FLOATS(1, 2)));
    REFUSED(feed(interpreter, FLOATS(1, 2)), kTfLiteError, "expected count > 0");
    TfLiteInterpreterDelete(interpreter);
}

static int threads_seen;

static void* note_threads(TfLiteContext* context, const char* options, size_t size) {
    CHECK(options && size);
    threads_seen = context->recommended_num_threads;
    return NULL;
}

static int threads_for(int32_t own, int32_t delegates) {
    TfLiteInterpreterOptions* options = reporting_options();
    TfLiteDelegate* delegate = TfLiteXNNPackDelegateCreate(&(TfLiteXNNPackDelegateOptions){.num_threads = delegates});
    TfLiteInterpreterOptionsSetNumThreads(options, own);
    TfLiteInterpreterOptionsAddDelegate(options, delegate);
    TfLiteInterpreterOptionsAddCustomOp(options, "Twice", &(TfLiteRegistration){.init = note_threads}, 1, 1);
    TfLiteInterpreterDelete(ready(API_MODEL("custom"), options));
    TfLiteXNNPackDelegateDelete(delegate);
    return threads_seen;
}

TEST(own, the_larger_thread_count_wins) {
    CHECK(threads_for(-1, 0) == 1 && threads_for(1, 3) == 3 && threads_for(4, 2) == 4);
}

static TfLiteInterpreter* own_interpreter;

static TfLiteStatus misbehave(TfLiteContext* context, TfLiteNode* node) {
    TfLiteTensor *x = &context->tensors[node->inputs->data[0]], *y = &context->tensors[node->outputs->data[0]];
    TfLiteIntArray* plan;
    REFUSED(TfLiteInterpreterInvoke(own_interpreter), kTfLiteError, "in another call");
    REFUSED(context->GetExecutionPlan(context, &plan), kTfLiteError, "only its own tensors");
    REFUSED(context->AddTensors(context, 17, NULL), kTfLiteError, "room for 16");
    REFUSED(context->ResizeTensor(context, x, TfLiteIntArrayCreate(0)), kTfLiteError, "is an input");
    REFUSED(context->ResizeTensor(context, y, NULL), kTfLiteError, "the shape is null");
    REFUSED(TfLiteOpaqueNodeGetInput((void*)context, (void*)node, 1), NULL, "no input 1");
    REFUSED(TfLiteOpaqueContextGetOpaqueTensor((void*)context, 2), NULL, "no tensor 2");
    OK(context->ResizeTensor(context, y, y->dims));
    y->dims->data[0] = 1000;
    return kTfLiteOk;
}

TEST(own, an_ops_mistakes_are_caught) {
    own_interpreter = registered((TfLiteRegistration){.invoke = misbehave});
    CHECK(feed(own_interpreter, FLOATS(1, 2)) == kTfLiteError && strstr(messages, "has 8 bytes, but needs 4000"));
    TfLiteInterpreterDelete(own_interpreter);
}
