"""Runs pymicro-wakeword, unchanged, on its own TFLite library and on ours.

    python wakeword.py LIBRARY MEDIA_FOLDER
"""

import multiprocessing
import sys
import wave
from pathlib import Path

import numpy as np
from pymicro_wakeword import MicroWakeWord, MicroWakeWordFeatures, Model

# Outputs come in steps of 1/256, and the two libraries round differently inside the model.
TOLERANCE = 0.05


def listen(library, media):
    """For each wake word and recording: whether it was detected, and the probability after each frame."""
    results = {}
    for word in Model:
        detector = MicroWakeWord.from_builtin(word, libtensorflowlite_c_path=library)
        for name in ("okay_nabu", "speech"):
            with wave.open(f"{media}/{name}.wav") as sound:
                assert (sound.getframerate(), sound.getsampwidth(), sound.getnchannels()) == (16000, 2, 1)
                frames = list(MicroWakeWordFeatures().process_streaming(sound.readframes(sound.getnframes())))
            detector.reset()
            probabilities = np.array([detector.process_streaming_prob(frame) for frame in frames])
            results[word.value, name] = probabilities.max() > detector.probability_cutoff, probabilities
    mapped = {line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines() if "tensorflowlite" in line}
    assert mapped == {str(detector.libtensorflowlite_c_path)}, mapped
    return results


def main(library, media):
    # The package loads its library globally, so each gets a process of its own.
    with multiprocessing.Pool(1, maxtasksperchild=1) as pool:
        theirs, ours = (pool.apply(listen, (path, media)) for path in (None, library))
    for (word, name), (detected, probabilities) in ours.items():
        also_detected, expected = theirs[word, name]
        gap = np.abs(probabilities - expected).max()
        peaks = f"peak {probabilities.max():.3f} (TFLite {expected.max():.3f})"
        print(f"{word} on {name}.wav: {'detected' if detected else 'quiet'}, {peaks}, largest gap {gap:.3f}")
        assert detected == also_detected == (word == name)
        assert gap <= TOLERANCE


if __name__ == "__main__":
    main(*sys.argv[1:])
