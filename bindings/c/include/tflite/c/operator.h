#include "tensorflow/lite/c/operator.h"
