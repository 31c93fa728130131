/* Tensors of strings, and the ways in which clients write them. */

#include "harness.h"

/* "ab", "" and "c"; and then "c" and "ab". Each is a count, offsets and text. */
static const char WORDS[23] = "\3\0\0\0\24\0\0\0\26\0\0\0\26\0\0\0\27\0\0\0abc";
static const char PICKED[19] = "\2\0\0\0\20\0\0\0\21\0\0\0\23\0\0\0cab";

static void pick(TfLiteInterpreter* interpreter, int32_t first, int32_t second) {
    OK(TfLiteTensorCopyFromBuffer(input(interpreter, 1), (int32_t[]){first, second}, 8));
    OK(TfLiteInterpreterInvoke(interpreter));
}

static void check_picked_and_delete(TfLiteInterpreter* interpreter) {
    pick(interpreter, 2, 0);
    CHECK(output(interpreter, 0)->type == kTfLiteString && holds(output(interpreter, 0), PICKED, sizeof PICKED));
    TfLiteInterpreterDelete(interpreter);
}

TEST(common, strings_are_written_and_read_one_by_one) {
    TfLiteInterpreter* interpreter = ready(OWN_MODEL("words"), NULL);
    TfLiteTensor* words = input(interpreter, 0);
    CHECK(words->allocation_type == kTfLiteDynamic && !words->data.raw && words->bytes == 0);
    OK(TfLiteOpaqueTensorWriteStrings((void*)words, (const char*[]){"ab", "", "c"}, 3, (int[]){2, 0, 1}));
    CHECK(holds(words, WORDS, sizeof WORDS));
    pick(interpreter, 1, 0);
    const TfLiteOpaqueTensor* picked = (const void*)output(interpreter, 0);
    const char* text;
    int length;
    OK(TfLiteOpaqueTensorGetString(picked, 1, &text, &length));
    CHECK(TfLiteOpaqueTensorGetStringCount(picked) == 2 && length == 2 && memcmp(text, "ab", 2) == 0);
    check_picked_and_delete(interpreter);
}

TEST(common, strings_are_copied_in_after_a_realloc) {
    TfLiteInterpreter* interpreter = ready(OWN_MODEL("words"), NULL);
    OK(TfLiteTensorRealloc(sizeof WORDS, input(interpreter, 0)));
    OK(TfLiteTensorCopyFromBuffer(input(interpreter, 0), WORDS, sizeof WORDS));
    check_picked_and_delete(interpreter);
}

/* go-tflite frees the tensor's arrays itself, and lends it memory that it marks as read-only. */
TEST(common, strings_are_put_in_by_editing_the_struct) {
    TfLiteInterpreter* interpreter = ready(OWN_MODEL("words"), NULL);
    TfLiteTensor* words = input(interpreter, 0);
    OK(TfLiteTensorRealloc(100, words));
    free(words->data.raw);
    free(words->dims);
    words->dims = memcpy(malloc(8), (int[]){1, 3}, 8);
    words->data.raw_const = WORDS;
    words->bytes = sizeof WORDS;
    words->allocation_type = kTfLiteMmapRo;
    check_picked_and_delete(interpreter);
}

TEST(own, strings_take_the_size_of_a_copy_and_are_checked) {
    TfLiteInterpreter* interpreter = ready(OWN_MODEL("words"), NULL);
    TfLiteTensor* words = input(interpreter, 0);
    const char* text;
    int length;
    OK(TfLiteTensorCopyFromBuffer(words, "plain text", 10));
    REFUSED(TfLiteInterpreterInvoke(interpreter), kTfLiteError, "\"words\" does not hold strings");
    OK(TfLiteTensorCopyFromBuffer(words, WORDS, sizeof WORDS - 1));
    REFUSED(TfLiteInterpreterInvoke(interpreter), kTfLiteError, "past the end");
    REFUSED(TfLiteOpaqueTensorGetString((void*)words, 2, &text, &length), kTfLiteError, "past the end");
    REFUSED(TfLiteOpaqueTensorGetString((void*)words, 3, &text, &length), kTfLiteError, "no string 3");
    REFUSED(TfLiteOpaqueTensorWriteString((void*)words, "a", -1), kTfLiteError, "size of -1");
    REFUSED(TfLiteOpaqueTensorWriteString((void*)input(interpreter, 1), "a", 1), kTfLiteError, "not a tensor of str");
    OK(TfLiteOpaqueTensorWriteString((void*)words, "only", 4));
    CHECK(words->dims->data[0] == 1);
    pick(interpreter, 0, 0);
    CHECK(memcmp(output(interpreter, 0)->data.raw + 16, "onlyonly", 8) == 0);
    OK(TfLiteTensorCopyFromBuffer(words, WORDS, sizeof WORDS));
    check_picked_and_delete(interpreter);
}
