/* Prints what a client sees of each model before and after a run, for comparison between two libraries. */

#include <stdio.h>
#include <string.h>

#include "tensorflow/lite/c/c_api_experimental.h"

static void print_sizes(const TfLiteIntArray* sizes) {
    printf(" [");
    for (int axis = 0; sizes && axis < sizes->size; axis++) printf(" %d", sizes->data[axis]);
    printf(" ]");
}

static void print_tensor(const char* model, const char* role, int index, const TfLiteTensor* tensor) {
    printf("%s %s %d \"%s\" %s", model, role, index, tensor->name, TfLiteTypeGetName(tensor->type));
    print_sizes(tensor->dims);
    printf(" %zu bytes, scale %g, zero %d\n", tensor->bytes, tensor->params.scale, tensor->params.zero_point);
}

static void print_outputs(const char* model, const char* role, const TfLiteInterpreter* interpreter) {
    const int* indices = TfLiteInterpreterOutputTensorIndices(interpreter);
    for (int i = 0; i < TfLiteInterpreterGetOutputTensorCount(interpreter); i++) {
        print_tensor(model, role, indices[i], TfLiteInterpreterGetOutputTensor(interpreter, i));
    }
}

static bool describe(const char* name, TfLiteInterpreter* interpreter) {
    if (!interpreter || TfLiteInterpreterAllocateTensors(interpreter) != kTfLiteOk) return false;
    for (int i = 0; i < TfLiteInterpreterGetSignatureCount(interpreter); i++) {
        printf("%s signature %s\n", name, TfLiteInterpreterGetSignatureKey(interpreter, i));
    }
    for (int i = 0; i < TfLiteInterpreterGetInputTensorCount(interpreter); i++) {
        TfLiteTensor* input = TfLiteInterpreterGetInputTensor(interpreter, i);
        print_tensor(name, "input", TfLiteInterpreterGetInputTensorIndex(interpreter, i), input);
        if (input->data.raw) memset(input->data.raw, 0, input->bytes);
        /* A loop that grows a number by multiplying would never end on zero. */
        for (size_t at = 0; input->type == kTfLiteFloat32 && at < input->bytes / 4; at++) input->data.f[at] = 1;
    }
    print_outputs(name, "allocated output", interpreter);
    if (TfLiteInterpreterInvoke(interpreter) != kTfLiteOk) return false;
    print_outputs(name, "computed output", interpreter);
    return true;
}

int main(int argc, char** argv) {
    for (int i = 1; i < argc; i++) {
        TfLiteModel* model = TfLiteModelCreateFromFile(argv[i]);
        TfLiteInterpreter* interpreter = model ? TfLiteInterpreterCreate(model, NULL) : NULL;
        const char* slash = strrchr(argv[i], '/');
        if (!describe(slash ? slash + 1 : argv[i], interpreter)) return 1;
        TfLiteInterpreterDelete(interpreter);
        TfLiteModelDelete(model);
    }
}
