/* Times copy in, invoke and copy out through two libraries in alternation, on one thread.
 *
 *     race TFLITE_LIBRARY OUR_LIBRARY MODEL...
 */

#define _POSIX_C_SOURCE 200809L

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "tensorflow/lite/c/c_api.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"

enum { ROUNDS = 21 };
static const double ROUND_SECONDS = 0.02;

#define FIND(library, name) (__extension__(__typeof__(&name)) dlsym(library, #name))

typedef struct {
    void* library;
    TfLiteInterpreter* interpreter;
    double seconds[ROUNDS];
} Side;

static void require(bool condition, const char* what) {
    if (condition) return;
    fprintf(stderr, "cannot use %s\n", what);
    exit(1);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* What is made here lasts until the program ends. */
static TfLiteInterpreter* start(void* library, const char* path) {
    TfLiteModel* model = FIND(library, TfLiteModelCreateFromFile)(path);
    require(model, path);
    TfLiteInterpreterOptions* options = FIND(library, TfLiteInterpreterOptionsCreate)();
    FIND(library, TfLiteInterpreterOptionsSetNumThreads)(options, 1);
    TfLiteXNNPackDelegateOptions settings = FIND(library, TfLiteXNNPackDelegateOptionsDefault)();
    FIND(library, TfLiteInterpreterOptionsAddDelegate)(options, FIND(library, TfLiteXNNPackDelegateCreate)(&settings));
    TfLiteInterpreter* interpreter = FIND(library, TfLiteInterpreterCreate)(model, options);
    require(interpreter && FIND(library, TfLiteInterpreterAllocateTensors)(interpreter) == kTfLiteOk, path);
    return interpreter;
}

/* The seconds for one inference of a model with one input. */
static double time_round(const Side* side) {
    TfLiteTensor* input = FIND(side->library, TfLiteInterpreterGetInputTensor)(side->interpreter, 0);
    const TfLiteTensor* output = FIND(side->library, TfLiteInterpreterGetOutputTensor)(side->interpreter, 0);
    __typeof__(&TfLiteTensorCopyFromBuffer) copy_in = FIND(side->library, TfLiteTensorCopyFromBuffer);
    __typeof__(&TfLiteInterpreterInvoke) invoke = FIND(side->library, TfLiteInterpreterInvoke);
    __typeof__(&TfLiteTensorCopyToBuffer) copy_out = FIND(side->library, TfLiteTensorCopyToBuffer);
    char *in = malloc(input->bytes), *out = malloc(output->bytes);
    /* An ordinary number in every type: as a float it is about 0.75. */
    memset(in, 0x3f, input->bytes);
    double started = now(), elapsed;
    int runs = 0;
    do {
        require(copy_in(input, in, input->bytes) == kTfLiteOk && invoke(side->interpreter) == kTfLiteOk, "the model");
        require(copy_out(output, out, output->bytes) == kTfLiteOk, "the output");
        runs++;
    } while ((elapsed = now() - started) < ROUND_SECONDS);
    free(in);
    free(out);
    return elapsed / runs;
}

static int ascending(const void* a, const void* b) {
    return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

static double median_microseconds(Side* side) {
    qsort(side->seconds, ROUNDS, sizeof(double), ascending);
    return 1e6 * side->seconds[ROUNDS / 2];
}

int main(int argc, char** argv) {
    Side sides[2];
    require(argc > 3, "these arguments; give two libraries and some models");
    for (int i = 0; i < 2; i++) require((sides[i].library = dlopen(argv[1 + i], RTLD_NOW | RTLD_LOCAL)), argv[1 + i]);
    printf("| Model | TFLite, us | Tensorite, us | Speed-up |\n|---|---|---|---|\n");
    for (int model = 3; model < argc; model++) {
        for (int i = 0; i < 2; i++) sides[i].interpreter = start(sides[i].library, argv[model]);
        for (int round = 0; round < ROUNDS; round++) {
            for (int i = 0; i < 2; i++) sides[i].seconds[round] = time_round(&sides[i]);
        }
        double theirs = median_microseconds(&sides[0]), ours = median_microseconds(&sides[1]);
        const char* slash = strrchr(argv[model], '/');
        printf("| %s | %.2f | %.2f | %.2f |\n", slash ? slash + 1 : argv[model], theirs, ours, theirs / ours);
    }
}
