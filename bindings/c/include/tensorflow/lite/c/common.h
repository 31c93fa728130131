/* The structs that programs read and write directly, in TFLite's layout. */

#ifndef TENSORITE_COMMON_H
#define TENSORITE_COMMON_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include "tensorflow/lite/c/c_api_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Arrays come from malloc. */
typedef struct TfLiteIntArray {
    int size;
    __extension__ int data[];
} TfLiteIntArray;

typedef struct TfLiteFloatArray {
    int size;
    __extension__ float data[];
} TfLiteFloatArray;

TfLiteIntArray* TfLiteIntArrayCreate(int size);
TfLiteIntArray* TfLiteIntArrayCopy(const TfLiteIntArray* array);
int TfLiteIntArrayEqual(const TfLiteIntArray* a, const TfLiteIntArray* b);
int TfLiteIntArrayEqualsArray(const TfLiteIntArray* array, int size, const int data[]);
void TfLiteIntArrayFree(TfLiteIntArray* array);

/* Such as "FLOAT32". */
const char* TfLiteTypeGetName(TfLiteType type);

typedef struct TfLiteComplex64 {
    float re;
    float im;
} TfLiteComplex64;

typedef struct TfLiteComplex128 {
    double re;
    double im;
} TfLiteComplex128;

/* These two hold the bits of a number. */
typedef struct TfLiteFloat16 {
    uint16_t data;
} TfLiteFloat16;

typedef struct TfLiteBFloat16 {
    uint16_t data;
} TfLiteBFloat16;

/* A tensor's data, under every element type. */
typedef union TfLitePtrUnion {
    int32_t* i32;
    uint32_t* u32;
    int64_t* i64;
    uint64_t* u64;
    float* f;
    TfLiteFloat16* f16;
    TfLiteBFloat16* bf16;
    double* f64;
    char* raw;
    const char* raw_const;
    uint8_t* uint8;
    bool* b;
    int16_t* i16;
    uint16_t* ui16;
    TfLiteComplex64* c64;
    TfLiteComplex128* c128;
    int8_t* int8;
    void* data;
} TfLitePtrUnion;

typedef enum TfLiteQuantizationType { kTfLiteNoQuantization, kTfLiteAffineQuantization } TfLiteQuantizationType;

/* One scale and zero point, or one for each index along an axis. */
typedef struct TfLiteAffineQuantization {
    TfLiteFloatArray* scale;
    TfLiteIntArray* zero_point;
    int32_t quantized_dimension;
} TfLiteAffineQuantization;

typedef struct TfLiteQuantization {
    TfLiteQuantizationType type;
    void* params; /* A TfLiteAffineQuantization, or null. */
} TfLiteQuantization;

/* Constants are MmapRo. Strings and the outputs of a custom op are Dynamic: their data is from malloc, and the tensor
 * frees it. The rest is ArenaRw. */
typedef enum TfLiteAllocationType {
    kTfLiteMemNone, kTfLiteMmapRo, kTfLiteArenaRw, kTfLiteArenaRwPersistent, kTfLiteDynamic, kTfLitePersistentRo,
    kTfLiteCustom, kTfLiteVariantObject, kTfLiteNonCpu,
} TfLiteAllocationType;

typedef int TfLiteBufferHandle;
enum { kTfLiteNullBufferHandle = -1 };
typedef struct TfLiteSparsity TfLiteSparsity;

struct TfLiteTensor {
    TfLiteType type;
    TfLitePtrUnion data; /* Null until tensors are allocated. */
    TfLiteIntArray* dims;
    TfLiteQuantizationParams params;
    TfLiteAllocationType allocation_type;
    size_t bytes;
    const void* allocation; /* The library's own. Null in a tensor that a program makes. */
    const char* name;
    TfLiteDelegate* delegate;         /* Always null. */
    TfLiteBufferHandle buffer_handle; /* Always kTfLiteNullBufferHandle. */
    bool data_is_stale;               /* Always false. */
    bool is_variable;                 /* Always false. */
    TfLiteQuantization quantization;
    TfLiteSparsity* sparsity;             /* Always null. */
    const TfLiteIntArray* dims_signature; /* The sizes with -1 where they are open; empty if none is. */
};

/* Gives a Dynamic tensor this many bytes, keeping what fits. Does nothing to other tensors. */
TfLiteStatus TfLiteTensorRealloc(size_t bytes, TfLiteTensor* tensor);
/* Sets the data to null, and frees it if the tensor is Dynamic. */
void TfLiteTensorDataFree(TfLiteTensor* tensor);

/* Custom ops in the older style, for TfLiteInterpreterOptionsAddCustomOp. */

typedef struct TfLiteContext TfLiteContext;
typedef struct TfLiteRegistration TfLiteRegistration;
typedef struct TfLiteExternalContext TfLiteExternalContext;
typedef struct TfLiteDelegateParams TfLiteDelegateParams;
typedef struct TfLiteEvalTensor TfLiteEvalTensor;

typedef enum TfLiteExternalContextType {
    kTfLiteEigenContext, kTfLiteGemmLowpContext, kTfLiteEdgeTpuContext, kTfLiteCpuBackendContext,
} TfLiteExternalContextType;

/* The index of an input that the model leaves out. */
#define kTfLiteOptionalTensor (-1)

/* One use of an op. Its indices are into its context's tensors. */
typedef struct TfLiteNode {
    TfLiteIntArray* inputs;
    TfLiteIntArray* outputs;
    TfLiteIntArray* intermediates;
    TfLiteIntArray* temporaries;
    void* user_data; /* What init returned. */
    void* builtin_data;
    const void* custom_initial_data;
    int custom_initial_data_size;
    TfLiteDelegate* delegate;
    bool might_have_side_effect;
} TfLiteNode;

/* Tensorite reads the first four fields. */
struct TfLiteRegistration {
    void* (*init)(TfLiteContext*, const char* options, size_t size);
    void (*free)(TfLiteContext*, void* state);
    TfLiteStatus (*prepare)(TfLiteContext*, TfLiteNode*);
    TfLiteStatus (*invoke)(TfLiteContext*, TfLiteNode*);
    const char* (*profiling_string)(const TfLiteContext*, const TfLiteNode*);
    int32_t builtin_code;
    const char* custom_name;
    int version;
    TfLiteOperator* registration_external;
    struct TfLiteAsyncKernel* (*async_kernel)(TfLiteContext*, TfLiteNode*);
    uint64_t inplace_operator;
};

/* Each use of an op has its own context, which holds only that op's tensors. ResizeTensor, ReportError and AddTensors
 * (up to 16) work. The functions for delegates report an error, and those for microcontrollers are null. */
struct TfLiteContext {
    size_t tensors_size;
    TfLiteStatus (*GetExecutionPlan)(TfLiteContext*, TfLiteIntArray**);
    TfLiteTensor* tensors;
    void* impl_;
    TfLiteStatus (*ResizeTensor)(TfLiteContext*, TfLiteTensor*, TfLiteIntArray* taken_dims);
    void (*ReportError)(TfLiteContext*, const char* format, ...);
    TfLiteStatus (*AddTensors)(TfLiteContext*, int count, int* first_index);
    TfLiteStatus (*GetNodeAndRegistration)(TfLiteContext*, int, TfLiteNode**, TfLiteRegistration**);
    TfLiteStatus (*ReplaceNodeSubsetsWithDelegateKernels)(TfLiteContext*, TfLiteRegistration, const TfLiteIntArray*,
                                                          TfLiteDelegate*);
    int recommended_num_threads;
    TfLiteExternalContext* (*GetExternalContext)(TfLiteContext*, TfLiteExternalContextType);
    void (*SetExternalContext)(TfLiteContext*, TfLiteExternalContextType, TfLiteExternalContext*);
    bool allow_fp32_relax_to_fp16;
    void* profiler;
    void* (*AllocatePersistentBuffer)(TfLiteContext*, size_t);
    TfLiteStatus (*AllocateBufferForEval)(TfLiteContext*, size_t, void**);
    TfLiteStatus (*RequestScratchBufferInArena)(TfLiteContext*, size_t, int*);
    void* (*GetScratchBuffer)(TfLiteContext*, int);
    TfLiteStatus (*ResizeTensorExplicit)(TfLiteContext*, TfLiteTensor*, int, const int*);
    TfLiteStatus (*PreviewDelegatePartitioning)(TfLiteContext*, const TfLiteIntArray*, TfLiteDelegateParams**, int*);
    TfLiteTensor* (*GetTensor)(const TfLiteContext*, int);
    TfLiteEvalTensor* (*GetEvalTensor)(const TfLiteContext*, int);
    TfLiteStatus (*GetModelMetadata)(const TfLiteContext*, const char*, const char**, size_t*);
    TfLiteStatus (*AcquireSubgraphContext)(TfLiteContext*, int, TfLiteContext**);
    TfLiteStatus (*ReleaseSubgraphContext)(TfLiteContext*, int);
};

/* Declared so that programs with delegates of their own compile. Tensorite refuses those when they are applied. */
struct TfLiteDelegate {
    void* data_;
    TfLiteStatus (*Prepare)(TfLiteContext*, TfLiteDelegate*);
    TfLiteStatus (*CopyFromBufferHandle)(TfLiteContext*, TfLiteDelegate*, TfLiteBufferHandle, TfLiteTensor*);
    TfLiteStatus (*CopyToBufferHandle)(TfLiteContext*, TfLiteDelegate*, TfLiteBufferHandle, TfLiteTensor*);
    void (*FreeBufferHandle)(TfLiteContext*, TfLiteDelegate*, TfLiteBufferHandle*);
    int64_t flags;
    struct TfLiteOpaqueDelegateBuilder* opaque_delegate_builder;
};

/* Checks for use in an op's callbacks. On failure they report, and return from the callback. */
#define TENSORITE_REQUIRE(log, context, condition, text)                   \
    do {                                                                   \
        if (condition) break;                                              \
        log(context, "%s:%d: expected %s", __FILE__, __LINE__, text);      \
        return kTfLiteError;                                               \
    } while (0)
#define TF_LITE_KERNEL_LOG(context, ...) (context)->ReportError(context, __VA_ARGS__)
#define TF_LITE_ENSURE(context, a) TENSORITE_REQUIRE(TF_LITE_KERNEL_LOG, context, a, #a)
#define TF_LITE_ENSURE_EQ(context, a, b) TENSORITE_REQUIRE(TF_LITE_KERNEL_LOG, context, (a) == (b), #a " == " #b)
#define TF_LITE_ENSURE_TYPES_EQ TF_LITE_ENSURE_EQ
#define TF_LITE_ENSURE_STATUS(call)                                        \
    do {                                                                   \
        TfLiteStatus tensorite_status = (call);                            \
        if (tensorite_status != kTfLiteOk) return tensorite_status;        \
    } while (0)
#define TF_LITE_ENSURE_OK(context, call) TF_LITE_ENSURE_STATUS(call)

#ifdef __cplusplus
}
#endif

#endif
