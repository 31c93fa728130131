#include "tensorflow/lite/builtin_ops.h"
