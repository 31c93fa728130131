/* A small test runner, and helpers that the tests share. Paths are from the root of the repository. */

#include <stdio.h>
#include <string.h>

#include "tensorflow/lite/c/c_api_experimental.h"
#include "tensorflow/lite/c/c_api_opaque.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"

#define API_MODEL(name) "crates/tensorite/tests/models/" name ".tflite"
#define OWN_MODEL(name) "bindings/c/tests/models/" name ".tflite"

/* Tests of the group "common" also run against TFLite itself, which shows that what they expect is its behaviour. */
#define TEST(group, name)                                                                      \
    static void name(void);                                                                    \
    __attribute__((constructor)) static void add_##name(void) { add_test(#group, #name, name); } \
    static void name(void)

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
#define OK(call) CHECK((call) == kTfLiteOk)
/* The call gives this result, and tells the reporter something with these words in it. */
#define REFUSED(call, result, words) (messages[0] = 0, CHECK((call) == (result)), CHECK(strstr(messages, words)))
#define FLOATS(...) (const float[]){__VA_ARGS__}, sizeof((const float[]){__VA_ARGS__})
#define DIMS(...) (const int[]){__VA_ARGS__}, sizeof((const int[]){__VA_ARGS__}) / sizeof(int)

void add_test(const char* group, const char* name, void (*run)(void));
_Noreturn void fail(const char* file, int line, const char* condition);

/* What `remember` has been told since this was last emptied. */
extern char messages[4096];
void remember(void* user_data, const char* format, va_list arguments);
TfLiteInterpreterOptions* reporting_options(void);

/* An interpreter, or null. This deletes the options, and takes null for reporting_options(). */
TfLiteInterpreter* create(const char* path, TfLiteInterpreterOptions* options);
/* The same, with its tensors allocated. */
TfLiteInterpreter* ready(const char* path, TfLiteInterpreterOptions* options);
TfLiteTensor* input(const TfLiteInterpreter* interpreter, int position);
const TfLiteTensor* output(const TfLiteInterpreter* interpreter, int position);
bool holds(const TfLiteTensor* tensor, const void* data, size_t size);
/* A file's bytes, from malloc. */
char* read_file(const char* path, size_t* size);
