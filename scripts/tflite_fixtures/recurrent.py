"""LSTM, RNN and SVDF layers. Each runs three times, so that its state counts."""

from functools import partial

from model import Op, Tensor, bias, fixed, like, options, random, rng, scaled, variable, weights
from record import Case, add, alone, cases

BATCH, STEPS, WIDTH, CELLS = 2, 3, 5, 4
TANH, RELU = 4, 1
WEIGHTS = "f32 qi8"


def lstm_weights(kind: str, features: str, width: int = WIDTH) -> list[Tensor | None]:
    """The 17 weights and biases of an LSTM. A coupled one ("cifg") has no input gate."""
    size = 3 if "projection" in features else CELLS
    gates = ["cifg" not in features, True, True, True]
    peepholes = [gates[0], True, True] if "peephole" in features else [False] * 3
    return [
        *(weights(kind, CELLS, width) if gate else None for gate in gates),
        *(weights(kind, CELLS, size) if gate else None for gate in gates),
        *(weights(kind, CELLS) if peephole else None for peephole in peepholes),
        *(weights("f32", CELLS) if gate else None for gate in gates),
        *([weights(kind, size, CELLS), weights("f32", size)] if "projection" in features else [None, None]),
    ]


def lstm_state(features: str) -> list[Tensor]:
    size = 3 if "projection" in features else CELLS
    return [variable(Tensor("f32"), BATCH, size), variable(Tensor("f32"), BATCH, CELLS)]


def sequence_shape(features: str) -> list[int]:
    return [STEPS, BATCH, WIDTH] if "time-major" in features else [BATCH, STEPS, WIDTH]


def lstm_options(table: str, features: str, **more: bool) -> object:
    clips = {"cellClip": 0.7, "projClip": 0.3} if "clip" in features else {}
    activation = RELU if "relu" in features else TANH
    asymmetric = "asymmetric" in features
    return options(table, fusedActivationFunction=activation, asymmetricQuantizeInputs=asymmetric, **clips, **more)


def lstm(sequence: bool, features: str, kind: str) -> Case:
    norms = [weights("f32", CELLS, size=1) if "norm" in features and (gate or "cifg" not in features) else None for gate in range(4)]
    x = random("f32", *(sequence_shape(features) if sequence else [BATCH, WIDTH]))
    inputs = [x, *lstm_weights(kind, features), *lstm_state(features), *norms]
    if not sequence:
        return alone(Op("LSTM", inputs, [Tensor("f32")], lstm_options("LSTM", features)), runs=3)
    diagonal = "diagonal" in features
    if diagonal:
        inputs[5:9] = [weights(kind, CELLS) for _ in range(4)]
    more = {"timeMajor": "time-major" in features, "diagonalRecurrentTensors": diagonal}
    settings = lstm_options("UnidirectionalSequenceLSTM", features, **more)
    return alone(Op("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, [Tensor("f32")], settings), runs=3)


for variant in ["plain", "cifg peephole relu asymmetric", "peephole projection clip norm time-major"]:
    add(f"LSTM {variant}", WEIGHTS, partial(lstm, False, variant))
    add(f"UNIDIRECTIONAL_SEQUENCE_LSTM {variant}", WEIGHTS, partial(lstm, True, variant))
add("UNIDIRECTIONAL_SEQUENCE_LSTM diagonal", "f32", partial(lstm, True, "diagonal"))


def integer_lstm(sequence: bool, features: str, kind: str) -> Case:
    x = random(kind, *(sequence_shape(features) if sequence else [BATCH, WIDTH]))
    parts = lstm_weights(kind, features)
    parts[8:11] = [part and weights("qi16", CELLS) for part in parts[8:11]]
    norms = [parts[gate] and weights("qi16", CELLS, size=1) if "norm" in features else None for gate in range(4)]
    for gate, (kernel, norm) in enumerate(zip(parts[:4], norms)):
        # With layer normalization a bias is added to normalized values, which have ten bits of fraction.
        parts[11 + gate] = kernel and (bias(scaled(kind, 2**-10), norm, CELLS) if norm else bias(x, kernel, CELLS))
    output, hidden = Tensor(kind).cover(-0.9, 1), Tensor(kind).cover(-1, 1)
    if projection := parts[15]:
        hidden.zero_point = [0]
        parts[16] = bias(hidden, projection, 3)
    else:
        hidden = like(output)
    state = [variable(like(output), BATCH, 3 if projection else CELLS), variable(scaled("qi16", 2**-11), BATCH, CELLS)]
    between = [*(scaled("qi16", 2**-11) for _ in range(4)), hidden]
    name, table = ("UNIDIRECTIONAL_SEQUENCE_LSTM", "UnidirectionalSequenceLSTM") if sequence else ("LSTM", "LSTM")
    settings = lstm_options(table, features, **({"timeMajor": "time-major" in features} if sequence else {}))
    return alone(Op(name, [x, *parts, *state, *norms], [output], settings, between), runs=3)


add("LSTM integer", "qi8", partial(integer_lstm, False, "plain"))
for variant in ["plain", "cifg peephole time-major", "projection clip norm"]:
    add(f"UNIDIRECTIONAL_SEQUENCE_LSTM integer {variant}", "qi8", partial(integer_lstm, True, variant))


@cases("f32 qu8")
def basic_lstm(kind: str) -> Case:
    x, previous = random(kind, BATCH, WIDTH, low=-1, high=1), random(kind, BATCH, CELLS, low=-1, high=1)
    kernel, cell = weights(kind, 4 * CELLS, WIDTH + CELLS), random("f32", BATCH, CELLS)
    gates = Tensor("f32")
    if kind == "qu8":
        x.scale, x.zero_point = previous.scale, previous.zero_point = [1 / 128], [128]
        cell, gates = random("qi16", BATCH, CELLS), scaled("qi16", 2**-12)
        cell.scale = [2**-11]
    inputs = [x, previous, kernel, bias(x, kernel, 4 * CELLS), cell]
    outputs = [like(x), like(cell), like(x), gates]
    return alone(Op("LSTM", inputs, outputs, options("LSTM", fusedActivationFunction=TANH, kernelType=1)), steps=2)


def bidirectional_lstm(features: str, kind: str) -> Case:
    shape, merge = sequence_shape(features), "merged" in features
    extra = random("f32", *shape) if "aux" in features or "linked" in features else None
    inputs = [random("f32", *shape), *lstm_weights(kind, features), *lstm_weights(kind, features)]
    inputs += [*lstm_state(features), *lstm_state(features), extra]
    inputs += [weights(kind, CELLS, WIDTH) if "aux" in features else None for _ in range(8)]
    settings = lstm_options("BidirectionalSequenceLSTM", features, mergeOutputs=merge, timeMajor="time-major" in features)
    outputs = [Tensor("f32") for _ in range(1 if merge else 2)]
    return alone(Op("BIDIRECTIONAL_SEQUENCE_LSTM", inputs, outputs, settings), runs=3)


def rnn_operands(kind: str) -> list[Tensor]:
    state = variable(Tensor("f32"), BATCH, CELLS)
    return [weights(kind, CELLS, WIDTH), weights(kind, CELLS, CELLS), weights("f32", CELLS), state]


def bidirectional_rnn(features: str, kind: str) -> Case:
    shape, merge = sequence_shape(features), "merged" in features
    extra = random("f32", *shape) if "aux" in features or "linked" in features else None
    inputs = [random("f32", *shape), *rnn_operands(kind), *rnn_operands(kind), extra]
    inputs += [weights(kind, CELLS, WIDTH) if "aux" in features else None for _ in range(2)]
    settings = lstm_options("BidirectionalSequenceRNN", features, mergeOutputs=merge, timeMajor="time-major" in features)
    outputs = [Tensor("f32") for _ in range(1 if merge else 2)]
    return alone(Op("BIDIRECTIONAL_SEQUENCE_RNN", inputs, outputs, settings), runs=3)


# With a second input, LiteRT departs from its own float, time-major results in batch-major order and in the hybrid RNN.
for variant in ["asymmetric", "aux merged time-major", "linked time-major"]:
    add(f"BIDIRECTIONAL_SEQUENCE_LSTM {variant}", WEIGHTS, partial(bidirectional_lstm, variant))
    add(f"BIDIRECTIONAL_SEQUENCE_RNN {variant}", "f32" if "time-major" in variant else WEIGHTS, partial(bidirectional_rnn, variant))


def rnn(sequence: bool, features: str, kind: str) -> Case:
    inputs = [random("f32", *(sequence_shape(features) if sequence else [BATCH, WIDTH])), *rnn_operands(kind)]
    if not sequence:
        return alone(Op("RNN", inputs, [Tensor("f32")], lstm_options("RNN", features)), runs=3)
    settings = lstm_options("SequenceRNN", features, timeMajor="time-major" in features)
    return alone(Op("UNIDIRECTIONAL_SEQUENCE_RNN", inputs, [Tensor("f32")], settings), runs=3)


for variant in ["plain", "relu asymmetric time-major"]:
    add(f"RNN {variant}", WEIGHTS, partial(rnn, False, variant))
    add(f"UNIDIRECTIONAL_SEQUENCE_RNN {variant}", WEIGHTS, partial(rnn, True, variant))


@cases(WEIGHTS)
def svdf(kind: str) -> Case:
    inputs = [random("f32", BATCH, WIDTH), weights(kind, 6, WIDTH), weights(kind, 6, 4), weights("f32", 3)]
    inputs.append(variable(Tensor("f32"), BATCH, 24))
    return alone(Op("SVDF", inputs, [Tensor("f32")], options("SVDF", rank=2, fusedActivationFunction=RELU)), runs=5)


@cases("qi8")
def integer_svdf(kind: str) -> Case:
    state, memory = variable(scaled("qi16", 2**-9), BATCH, 24), weights("qi16", 6, 4)
    offsets = fixed(rng.integers(-(10**7), 10**7, 3), "qi32")
    offsets.scale, offsets.zero_point = [state.scale[0] * memory.scale[0]], [0]
    inputs = [random(kind, BATCH, WIDTH), weights(kind, 6, WIDTH), memory, offsets, state]
    settings = options("SVDF", rank=2, fusedActivationFunction=RELU)
    return alone(Op("SVDF", inputs, [Tensor(kind).cover(-3, 3)], settings), runs=5)
