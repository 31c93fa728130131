#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"
