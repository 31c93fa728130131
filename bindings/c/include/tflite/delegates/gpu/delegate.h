#include "tensorflow/lite/delegates/gpu/delegate.h"
