/* Runs the tests of the groups that are named on the command line. */

#include "harness.h"

static struct {
    const char *group, *name;
    void (*run)(void);
} tests[128];
static size_t count;
static const char* running;
char messages[4096];

void add_test(const char* group, const char* name, void (*run)(void)) {
    CHECK(count < sizeof tests / sizeof *tests);
    tests[count].group = group;
    tests[count].name = name;
    tests[count++].run = run;
}

void fail(const char* file, int line, const char* condition) {
    printf("%s:%d: %s failed: %s\nmessages: %s\n", file, line, running, condition, messages);
    exit(1);
}

void remember(void* user_data, const char* format, va_list arguments) {
    size_t used = strlen(user_data);
    vsnprintf((char*)user_data + used, sizeof messages - used, format, arguments);
}

TfLiteInterpreterOptions* reporting_options(void) {
    TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
    TfLiteInterpreterOptionsSetErrorReporter(options, remember, messages);
    return options;
}

TfLiteInterpreter* create(const char* path, TfLiteInterpreterOptions* options) {
    TfLiteModel* model = TfLiteModelCreateFromFile(path);
    CHECK(model);
    if (!options) options = reporting_options();
    TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, options);
    TfLiteInterpreterOptionsDelete(options);
    TfLiteModelDelete(model);
    return interpreter;
}

TfLiteInterpreter* ready(const char* path, TfLiteInterpreterOptions* options) {
    TfLiteInterpreter* interpreter = create(path, options);
    CHECK(interpreter);
    OK(TfLiteInterpreterAllocateTensors(interpreter));
    return interpreter;
}

TfLiteTensor* input(const TfLiteInterpreter* interpreter, int position) {
    return TfLiteInterpreterGetInputTensor(interpreter, position);
}

const TfLiteTensor* output(const TfLiteInterpreter* interpreter, int position) {
    return TfLiteInterpreterGetOutputTensor(interpreter, position);
}

bool holds(const TfLiteTensor* tensor, const void* data, size_t size) {
    return tensor->bytes == size && memcmp(tensor->data.raw_const, data, size) == 0;
}

char* read_file(const char* path, size_t* size) {
    FILE* file = fopen(path, "rb");
    CHECK(file && fseek(file, 0, SEEK_END) == 0);
    *size = (size_t)ftell(file);
    rewind(file);
    char* bytes = malloc(*size);
    CHECK(bytes && fread(bytes, 1, *size, file) == *size);
    fclose(file);
    return bytes;
}

int main(int argc, char** argv) {
    for (int group = 1; group < argc; group++) {
        int passed = 0;
        for (size_t index = 0; index < count; index++) {
            if (strcmp(tests[index].group, argv[group]) != 0) continue;
            running = tests[index].name;
            messages[0] = 0;
            tests[index].run();
            passed++;
        }
        CHECK(passed > 0);
        printf("%s: %d tests passed\n", argv[group], passed);
    }
}
