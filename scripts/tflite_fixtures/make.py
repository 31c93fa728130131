"""Regenerates the fixtures of crates/tflite: `python scripts/tflite_fixtures/make.py [GROUP]...`.

Needs ai-edge-litert 2.4.1 and ml_dtypes; the `converted` group also needs tensorflow-cpu 2.21 and tf-keras.
"""

import importlib
import sys

import record

GROUPS = ["arithmetic", "movement", "layers", "recurrent", "programs", "custom", "right_values", "converted"]

for group in sys.argv[1:] or GROUPS:
    record.MAKERS.clear()
    module = importlib.import_module(group)
    if group == "converted":
        record.write(group, module.lines())
    else:
        record.write(group, [line for maker in record.MAKERS for line in record.record(*maker)])
