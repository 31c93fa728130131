/* Statuses, element types and handles. */

#ifndef TENSORITE_C_API_TYPES_H
#define TENSORITE_C_API_TYPES_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* For programs that declare functions of their own with it. */
#ifdef _WIN32
#define TFL_CAPI_EXPORT
#else
#define TFL_CAPI_EXPORT __attribute__((visibility("default")))
#endif

/* Tensorite returns Ok, Error, ApplicationError (a delegate was not applied) and Cancelled. */
typedef enum TfLiteStatus {
    kTfLiteOk, kTfLiteError, kTfLiteDelegateError, kTfLiteApplicationError, kTfLiteDelegateDataNotFound,
    kTfLiteDelegateDataWriteError, kTfLiteDelegateDataReadError, kTfLiteUnresolvedOps, kTfLiteCancelled,
    kTfLiteOutputShapeNotKnown,
} TfLiteStatus;

typedef enum {
    kTfLiteNoType, kTfLiteFloat32, kTfLiteInt32, kTfLiteUInt8, kTfLiteInt64, kTfLiteString, kTfLiteBool, kTfLiteInt16,
    kTfLiteComplex64, kTfLiteInt8, kTfLiteFloat16, kTfLiteFloat64, kTfLiteComplex128, kTfLiteUInt64, kTfLiteResource,
    kTfLiteVariant, kTfLiteUInt32, kTfLiteUInt16, kTfLiteInt4, kTfLiteBFloat16, kTfLiteInt2, kTfLiteUInt4,
    kTfLiteFloat8E4M3FN, kTfLiteFloat8E5M2,
} TfLiteType;

/* real = scale * (stored - zero_point). Both are 0 unless one scale serves the whole tensor. */
typedef struct TfLiteQuantizationParams {
    float scale;
    int32_t zero_point;
} TfLiteQuantizationParams;

typedef struct TfLiteTensor TfLiteTensor;
typedef struct TfLiteDelegate TfLiteDelegate;
typedef TfLiteDelegate TfLiteOpaqueDelegate;
typedef struct TfLiteOperator TfLiteOperator;
typedef struct TfLiteOpaqueContext TfLiteOpaqueContext;
typedef struct TfLiteOpaqueNode TfLiteOpaqueNode;
typedef struct TfLiteOpaqueTensor TfLiteOpaqueTensor;
struct TfLiteAsyncKernel;

#ifdef __cplusplus
}
#endif

#endif
