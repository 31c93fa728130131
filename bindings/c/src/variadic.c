/* The functions that stable Rust cannot define: those that make or read a va_list. */

#include <stdio.h>

#include "tensorflow/lite/c/common.h"

#ifndef _WIN32
#pragma GCC visibility push(hidden)
#endif

/* What a context's impl_ points to starts with this function. */
typedef void (*Sink)(const TfLiteContext* context, const char* message);

void tensorite_call_reporter(void (*reporter)(void*, const char*, va_list), void* user_data, const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    reporter(user_data, format, arguments);
    va_end(arguments);
}

void tensorite_report_list(TfLiteContext* context, const char* format, va_list arguments) {
    char message[2048];
    if (!format || vsnprintf(message, sizeof message, format, arguments) < 0) return;
    if (context) {
        (*(const Sink*)context->impl_)(context, message);
    } else {
        fprintf(stderr, "tensorite: %s\n", message);
    }
}

void tensorite_report(TfLiteContext* context, const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    tensorite_report_list(context, format, arguments);
    va_end(arguments);
}
