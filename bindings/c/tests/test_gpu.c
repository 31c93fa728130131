/* Without a GPU the delegate is refused. .ci/run makes sure of that case by naming no Vulkan driver. */

#include <stdlib.h>

#include "harness.h"
#include "tensorflow/lite/delegates/gpu/delegate.h"

/* The program is linked against TFLite, which has these in another library. */
#pragma weak TfLiteGpuDelegateOptionsV2Default
#pragma weak TfLiteGpuDelegateV2Create
#pragma weak TfLiteGpuDelegateV2Delete

TEST(own, the_gpu_delegate_runs_or_is_refused) {
    const char* drivers = getenv("VK_ICD_FILENAMES");
    TfLiteGpuDelegateOptionsV2 settings = TfLiteGpuDelegateOptionsV2Default();
    CHECK(settings.max_delegated_partitions == 1 && settings.experimental_flags == 1 && !settings.model_token);
    TfLiteDelegate* delegate = TfLiteGpuDelegateV2Create(&settings);
    TfLiteInterpreterOptions* options = reporting_options();
    TfLiteInterpreterOptionsAddDelegate(options, delegate);
    TfLiteInterpreter* interpreters[] = {create(API_MODEL("dense"), options), create(API_MODEL("dense"), NULL)};
    if (interpreters[0]) {
        CHECK(!drivers || strcmp(drivers, "none") != 0);
        OK(TfLiteInterpreterModifyGraphWithDelegate(interpreters[1], delegate));
    } else {
        REFUSED(TfLiteInterpreterModifyGraphWithDelegate(interpreters[1], delegate), kTfLiteApplicationError, "a GPU was");
    }
    for (int which = !interpreters[0]; which < 2; which++) {
        OK(TfLiteInterpreterAllocateTensors(interpreters[which]));
        OK(TfLiteTensorCopyFromBuffer(input(interpreters[which], 0), FLOATS(1, 1)));
        OK(TfLiteInterpreterInvoke(interpreters[which]));
        CHECK(holds(output(interpreters[which], 0), FLOATS(3.5, 7.5, 11.5)));
        TfLiteInterpreterDelete(interpreters[which]);
    }
    TfLiteGpuDelegateV2Delete(delegate);
}
