#include "tensorflow/lite/c/c_api.h"
