"""Checks that the GPU takes the products of real models, and that a language model gives the CPU's tokens there.

python scripts/tools/check_gpu.py COMMAND MODEL...
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

LANGUAGE_MODEL = Path(__file__).parents[2] / "crates/chat/tests/models/tiny.litertlm"


def answer(*command: object) -> dict[str, Any]:
    return dict(json.loads(subprocess.run([*map(str, command), "--json"], check=True, stdout=subprocess.PIPE).stdout))


def main(command: str, *models: str) -> None:
    faults = []
    for model in map(Path, models):
        facts = answer(command, "bench", model, "--device", "gpu", "--seconds", 0.01)
        share, dispatches = facts["gpu_share"], facts["gpu_dispatches"]
        print(f"{model.stem}: {share:.3f} of {facts['multiply_adds']} multiply-adds, {dispatches} dispatches")
        if facts["multiply_adds"] > 1e6 and share < 0.95 or "mobilenet_v2" in model.stem and dispatches > 60:
            faults.append(model.stem)
    chat = [command, "chat", LANGUAGE_MODEL, "--prompt", "Hello there", "--temperature", 0, "--max-tokens", 24]
    on_cpu, on_gpu = (answer(*chat, "--device", device)["text"] for device in ("cpu", "gpu"))
    if not on_cpu or on_gpu != on_cpu:
        faults.append(f"the language model says {on_gpu!r}, and on the CPU {on_cpu!r}")
    sys.exit(f"failed: {', '.join(faults)}" if faults else 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
