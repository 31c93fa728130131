/* For programs that ask for XNNPACK. Tensorite uses its own kernels, and takes only the thread count. */

#ifndef TENSORITE_XNNPACK_DELEGATE_H
#define TENSORITE_XNNPACK_DELEGATE_H

#include "tensorflow/lite/c/common.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TFLITE_XNNPACK_DELEGATE_FLAG_QS8 1u
#define TFLITE_XNNPACK_DELEGATE_FLAG_QU8 2u
#define TFLITE_XNNPACK_DELEGATE_FLAG_FORCE_FP16 4u
#define TFLITE_XNNPACK_DELEGATE_FLAG_DYNAMIC_FULLY_CONNECTED 8u

/* An interpreter uses the larger of this thread count and its own. The other fields are ignored. */
typedef struct {
    int32_t num_threads;
    uint32_t runtime_flags;
    uint32_t flags;
    struct TfLiteXNNPackDelegateWeightsCache* weights_cache;
    bool handle_variable_ops;
    const char* weight_cache_file_path;
    int weight_cache_file_descriptor;
    void* weight_cache_provider;
    bool weight_cache_lock_memory;
} TfLiteXNNPackDelegateOptions;

/* Zeroes the first 24 bytes and leaves the rest unset, since programs built for older releases reserve no more. */
TfLiteXNNPackDelegateOptions TfLiteXNNPackDelegateOptionsDefault(void);
/* The options may be null. */
TfLiteDelegate* TfLiteXNNPackDelegateCreate(const TfLiteXNNPackDelegateOptions* options);
void TfLiteXNNPackDelegateDelete(TfLiteDelegate* delegate);

/* A model always keeps one packed copy of its weights in memory, whatever path the options name. */
bool TfLiteXNNPackDelegateCanUseInMemoryWeightCacheProvider(void);
const char* TfLiteXNNPackDelegateInMemoryFilePath(void);

#ifdef __cplusplus
}
#endif

#endif
