"""An ordinary openWakeWord program, which knows nothing of Tensorite: listen.py MODELS SOUND.wav"""

import json
import sys

import openwakeword
import tflite_runtime.interpreter

folder, sound = sys.argv[1:]
model = openwakeword.Model(
    [f"{folder}/{name}.tflite" for name in ("hey_jarvis", "okay_nabu")],
    melspec_model_path=f"{folder}/melspectrogram.tflite",
    embedding_model_path=f"{folder}/embedding_model.tflite",
)
# The package fills its history with noise, which the padding pushes out.
frames = model.predict_clip(sound, padding=3)[30:]
print(json.dumps([tflite_runtime.interpreter.Interpreter.__module__, [list(map(float, f.values())) for f in frames]]))
