"""The short way to run a model."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Self, TypeAlias, Unpack

import numpy as np
from numpy.typing import NDArray

from ._description import Declared, Notes, TensorInfo, describe
from ._exchange import TensorLike
from ._media import Findings, Meaning, Picture, Sound, Source, checked_meaning, checked_range
from ._native import Runner
from ._source import Contents, File
from ._tensor import Tensor

_LEFT_OUT = object()
_Input: TypeAlias = TensorLike | Picture


class Outputs(tuple[NDArray[Any], ...]):
    """The outputs of a model that has several: a tuple that also takes their names."""

    names: tuple[str, ...]

    def __new__(cls, arrays: Iterable[NDArray[Any]], names: Iterable[str] = ()) -> Self:
        outputs = super().__new__(cls, arrays)
        outputs.names = tuple(names)
        return outputs

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return super().__getitem__(key)
        if key not in self.names:
            raise KeyError(f"there is no output {key!r}; the model has {list(self.names)}")
        return self[self.names.index(key)]


class _Options(NamedTuple):
    signature: str | None
    threads: int
    quantize: bool
    dequantize: bool
    stateful: bool
    device: str | None = None
    part: str | None = None


class Model:
    """A .tflite or TensorFlow.js model, called like a function from any number of threads.

    `source` is a .tflite file or its bytes, or a model.json or its folder. `signature` picks an entry point other than
    the main graph. `threads` is the most that work on one call, by default one per core. With `quantize`, quantized
    inputs also take reals, and with `dequantize`, quantized outputs come as float32.

    `device` is "cpu" or "gpu", in place of the variable `TENSORITE_DEVICE`. `part` names a model in a .task bundle.

    Each call starts from the model's first state, unless it is `stateful`: then calls take turns, and variables and
    recurrent state last until `reset`.

    `in_place` maps inputs to the outputs that replace them, such as a cache of keys and values, and makes the model
    stateful. Each pair is one buffer: a call may leave the input out, and does not return the output.

    >>> model = Model("examples/shapes.tflite")
    >>> model(np.zeros((4, 32, 32, 3))).shape
    (4, 6)
    """

    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]
    signatures: tuple[str, ...]

    def __init__(
        self,
        source: str | os.PathLike[str] | bytes,
        *,
        signature: str | None = None,
        part: str | None = None,
        threads: int | None = None,
        device: str | None = None,
        quantize: bool = False,
        dequantize: bool = False,
        stateful: bool = False,
        in_place: Mapping[str, str] | None = None,
    ) -> None:
        if threads is not None and threads < 1:
            raise ValueError(f"threads must be at least 1, but is {threads}")
        origin = Contents(bytes(source)) if isinstance(source, bytes | bytearray | memoryview) else File(source)
        options = _Options(signature, threads or 0, quantize, dequantize, stateful or bool(in_place), device, part)
        self.__setstate__((origin, options, dict(in_place or {})))

    def __getstate__(self) -> tuple[Contents | File, _Options, dict[str, str]]:
        return self._source, self._options, self._in_place

    def __setstate__(self, state: tuple[Contents | File, _Options, dict[str, str]]) -> None:
        self._source, self._options, self._in_place = state
        self._loaded = self._source.load(self._options.device, self._options.part)
        self._idle, self._process = [Runner(self._loaded, *self._options[:-2])], os.getpid()
        entry, self._ports = self._idle[0].entry_point(), self._idle[0].ports()

        def described(ports: list[tuple[str, Declared]], main: list[int], notes: list[Notes]) -> tuple[TensorInfo, ...]:
            noted = dict(zip(main, notes, strict=False)) if entry["subgraph"] == 0 else {}
            return tuple(describe(name, declared, noted.get(declared["index"])) for name, declared in ports)

        (main_inputs, main_outputs), (input_notes, output_notes) = self._loaded.ports(), self._loaded.notes()
        self.inputs = described(entry["inputs"], main_inputs, input_notes)
        self.outputs = described(entry["outputs"], main_outputs, output_notes)
        self.signatures = tuple(name for name, _ in self._loaded.signatures())
        self._positions = {declared["name"]: position for position, (_, declared) in enumerate(entry["inputs"])}
        self._positions |= {info.name: position for position, info in enumerate(self.inputs)}
        for input_name, output_name in self._in_place.items():
            self._idle[0].bind_in_place(input_name, output_name)
        self._bound = {self._positions[name] for name in self._in_place}
        kept = set(self._in_place.values())
        self._returned = [at for at, (key, it) in enumerate(entry["outputs"]) if not kept & {key, it["name"]}]

    def __call__(self, /, *inputs: _Input | Mapping[str, _Input], **named: _Input) -> Any:
        """Runs on inputs given by position, by keyword or in a dictionary, with the GIL released.

        Gives one NumPy array, or `Outputs` if the model has several. Numbers change their width to the input's but not
        their kind, so float64 serves a float32 input and uint8 does not.
        """
        ordered = self._ordered(inputs, named)
        pairs = zip(ordered, self.inputs, strict=True)
        arrays = self._run([None if value is _LEFT_OUT else self._operand(value, info) for value, info in pairs])
        return arrays[0] if len(arrays) == 1 else Outputs(arrays, (self.outputs[at].name for at in self._returned))

    def prepare_picture(
        self,
        source: Source,
        input: int | str = 0,
        *,
        range: tuple[float, float] | None = None,
        size: tuple[int, int] | None = None,
        fit: Literal["stretch", "letterbox", "crop"] | None = None,
    ) -> Picture:
        """Resizes and scales a picture for an input, as `tensorite run` does. The keywords are its flags.

        `source` is a path, a file's bytes, or RGB levels of uint8 or uint16 as `[height, width, channels]`.

        >>> Model("examples/shapes.tflite").prepare_picture(np.zeros((90, 60, 3), np.uint8)).array.max().item()
        -1.0
        """
        return Picture(self._ports.picture(source, self._position(input), checked_range(range), size, fit))

    def prepare_sound(
        self,
        source: Source,
        input: int | str = 0,
        *,
        rate: int | None = None,
        range: tuple[float, float] | None = None,
        sample_rate: int | None = None,
        hop: float | None = None,
    ) -> Sound:
        """Mixes, resamples and cuts a sound for an input, as `tensorite run` does.

        `source` is a path, a file's bytes, or an array `[samples]` or `[samples, channels]`, recorded at `rate`.
        The other keywords are the command's flags, so `sample_rate` is the one that the model expects.

        >>> model = Model("crates/tensorite/tests/models/loudness.tflite")
        >>> [model(window).shape for window in model.prepare_sound(np.zeros(2000), rate=16000)]
        [(1, 2), (1, 2)]
        """
        if hop is not None and not hop > 0:
            raise ValueError(f"hop must be more than 0 seconds, but is {hop}")
        return Sound(self._ports.sound(source, self._position(input), checked_range(range), (rate, sample_rate), hop))

    def interpret(self, outputs: Any, given: Picture | Sound | None = None, **meaning: Unpack[Meaning]) -> Findings:
        """The classes, boxes, keypoints or masks in a call's outputs, as `tensorite run` reports them.

        With the `Picture` that was `given`, places are in its pixels. With a `Sound`, `outputs` has a call's result for
        each window. The keywords are the command's flags; `labels` is a file or a list.

        >>> model = Model("examples/shapes.tflite")
        >>> picture = model.prepare_picture("examples/star.png")
        >>> model.interpret(model(picture), picture, top=1)["classes"][0]["label"]
        'star'
        """
        if not isinstance(given, Picture | Sound | None):
            raise TypeError(f"expected what prepare_picture or prepare_sound gave, but got {type(given).__name__}")
        results = list(outputs) if isinstance(given, Sound) else [outputs]
        runs = [list(result) if isinstance(result, tuple | list) else [result] for result in results]
        if any(len(run) != len(self.outputs) for run in runs):
            raise ValueError(f"expected each of the outputs {[info.name for info in self.outputs]}")
        if not isinstance(given, Sound):
            picture = None if given is None else given._base
            return Findings(self._ports.interpret(runs, picture, False, checked_meaning(meaning))[0], given)
        if len(runs) != len(given):
            raise ValueError(f"the sound has {len(given)} windows, but there are outputs for {len(runs)}")
        *windows, overall = map(Findings, self._ports.interpret(runs, None, True, checked_meaning(meaning)))
        for window, (start, end) in zip(windows, given.spans, strict=True):
            window.update(start=start, end=end)
        overall["windows"], overall.notes = windows, list(dict.fromkeys(note for it in windows for note in it.notes))
        return overall

    def _position(self, key: int | str) -> int:
        if key not in self._positions and key not in range(len(self.inputs)):
            raise ValueError(f"there is no input {key!r}; the model takes {[info.name for info in self.inputs]}")
        return self._positions[key] if isinstance(key, str) else key

    def output(self, name: str) -> NDArray[Any]:
        """A copy of a stateful model's output as the last call left it, also of one that is updated in place."""
        if not self._options.stateful:
            raise ValueError("only a stateful model keeps its outputs")
        return self._idle[0].output(name)

    def reset(self) -> None:
        """Puts a stateful model's variables and recurrent state back as they were before the first call."""
        if self._options.stateful:
            self._idle[0].reset()

    def _ordered(self, inputs: Sequence[Any], named: Mapping[str, Any]) -> Sequence[Any]:
        """The values in the order of `self.inputs`."""
        pairs = list(named.items())
        if len(inputs) == 1 and not isinstance(inputs[0], np.ndarray) and isinstance(inputs[0], Mapping):
            pairs = [*inputs[0].items(), *pairs]
            inputs = ()
        if not pairs and len(inputs) == len(self.inputs):
            return inputs
        names, places = [info.name for info in self.inputs], range(max(len(self.inputs), len(inputs)))
        free = places if len(inputs) > len(self.inputs) - len(self._bound) else sorted(set(places) - self._bound)
        values = dict(zip(free, inputs, strict=False))
        for name, value in pairs:
            if name not in self._positions:
                raise TypeError(f"there is no input {name!r}; the model takes {names}")
            if self._positions[name] in values:
                raise TypeError(f"input {name!r} is given twice")
            values[self._positions[name]] = value
        if values.keys() | self._bound != set(range(len(names))):
            raise TypeError(f"the model takes the inputs {names}, but got {len(values)}")
        return [values.get(position, _LEFT_OUT) for position in range(len(names))]

    @staticmethod
    def _operand(value: Any, info: TensorInfo) -> object:
        if isinstance(value, np.ndarray):
            return value
        if isinstance(value, Picture):
            return value.array
        tensor = Tensor._of(value)
        # Python's own numbers have no type to respect, and people write 1 for 1.0.
        is_literal = isinstance(value, list | tuple | int) and tensor.dtype == np.dtype(int).name
        return tensor.cast("float64") if is_literal and "float" in (info.dtype or "") else tensor

    def _run(self, operands: Sequence[object]) -> list[NDArray[Any]]:
        if self._options.stateful:
            return self._idle[0].run(operands, self._returned)
        if self._process != os.getpid():
            # The runners' threads stayed behind in the parent. New runners share the plans and weights all the same.
            self._idle, self._process = [], os.getpid()
        try:
            runner = self._idle.pop()
        except IndexError:
            runner = Runner(self._loaded, *self._options[:-2])
        try:
            return runner.run(operands, self._returned)
        finally:
            self._idle.append(runner)

    def __repr__(self) -> str:
        def listed(infos: Iterable[TensorInfo]) -> str:
            return ", ".join(f"{info.name}: {info.dtype} {info.shape}" for info in infos)

        return f"<Model ({listed(self.inputs)}) -> ({listed(self.outputs)})>"
