#include "tensorflow/lite/c/c_api_opaque.h"
