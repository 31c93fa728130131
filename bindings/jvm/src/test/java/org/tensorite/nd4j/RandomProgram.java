package org.tensorite.nd4j;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.tensorite.nd4j.linalg.api.buffer.DataType;
import org.tensorite.nd4j.linalg.api.ndarray.INDArray;

/**
 * Draws calls on the arrays that earlier calls gave.
 *
 * <p>It steers clear of the faults of ND4J that docs/nd4j.md lists, each where it says so.
 */
final class RandomProgram {
    /** A call that has yet to run. */
    record Call(Twin receiver, String name, Object... arguments) {}

    private static final Twin ND4J = Twin.type("factory.Nd4j");
    private static final Twin TRANSFORMS = Twin.type("ops.transforms.Transforms");
    private static final Twin INDICES = Twin.type("indexing.NDArrayIndex");
    private static final Twin CONDITIONS = Twin.type("indexing.conditions.Conditions");
    private static final Twin BOOLEAN_INDEXING = Twin.type("indexing.BooleanIndexing");
    private static final Twin INDEX = Twin.type("indexing.INDArrayIndex");
    private static final Twin ARRAY = Twin.type("api.ndarray.INDArray");
    private static final Twin TYPE = Twin.type("api.buffer.DataType");

    final List<Twin> arrays = new ArrayList<>();
    private final Random random;

    RandomProgram(long seed) {
        random = new Random(seed * 0x9E3779B97F4A7C15L);
        arrays.add(fresh(type(), IntStream.range(0, pick(1, 2, 2, 2, 3, 3, 4)).mapToLong(axis -> size()).toArray()));
    }

    @SafeVarargs
    private <T> T pick(T... choices) {
        return choices[random.nextInt(choices.length)];
    }

    private long size() {
        return pick(1, 2, 3, 3, 4, 4, 5);
    }

    private DataType type() {
        return pick(DataType.FLOAT, DataType.FLOAT, DataType.DOUBLE, DataType.DOUBLE, DataType.INT, DataType.LONG, DataType.BOOL);
    }

    private static Twin twin(DataType type) {
        return TYPE.call("valueOf", type.name());
    }

    private static INDArray ours(Twin array) {
        return (INDArray) array.ours();
    }

    /** Small numbers other than zero, in either order. */
    private Twin fresh(DataType type, long... shape) {
        double[] values = new double[(int) Arrays.stream(shape).reduce(1, (a, b) -> a * b)];
        Arrays.setAll(values, at -> type == DataType.BOOL ? random.nextInt(2) : random.nextInt(1, 20) * pick(-1, 1) / (type.isFPType() ? 4.0 : 1));
        Twin array = ND4J.call("create", values, shape, twin(type));
        return array.call("dup", shape.length < 2 ? 'c' : pick('c', 'f'));
    }

    /** An array that there is already, or a new one, which has this shape or broadcasts to it. */
    private Twin operand(Twin x, boolean mayBroadcast) {
        List<Twin> twins = arrays.stream().filter(it -> ours(it).equalShapes(ours(x)) && ours(it).dataType() == ours(x).dataType()).toList();
        if (random.nextBoolean()) {
            // ND4J gives the result of a copy only if it is given one.
            Twin found = twins.get(random.nextInt(twins.size()));
            Twin copy = found.call("dup", ours(found).ordering());
            return ours(found).strided().sharesMemory(ours(x).strided()) ? new Twin(copy.real(), found.ours()) : found;
        }
        long[] shape = ours(x).shape();
        if (mayBroadcast && shape.length > 1 && random.nextBoolean()) {
            shape[random.nextInt(shape.length)] = 1;
            shape = Arrays.copyOfRange(shape, random.nextInt(2), shape.length);
        }
        return fresh(ours(x).dataType(), shape);
    }

    private Number number(INDArray x) {
        return x.isR() && random.nextBoolean() ? (Number) (random.nextInt(1, 9) / 2.0) : (Number) pick(-3, -2, 2, 3, 5);
    }

    private Twin indices(INDArray x, boolean lists) {
        List<Twin> indices = new ArrayList<>();
        for (long size : x.shape()) {
            long first = random.nextLong(size);
            indices.add(switch (random.nextInt(lists ? 6 : 5)) {
                case 0 -> INDICES.call("point", first);
                case 1, 2 -> INDICES.call("all");
                case 3, 4 -> INDICES.call("interval", first, random.nextLong(1, 3), random.nextLong(first, size) + 1, false);
                default -> INDICES.call("indices", new long[] {first, random.nextLong(size)});
            });
        }
        return INDEX.arrayOf(indices);
    }

    private Twin condition(INDArray x) {
        return CONDITIONS.call(pick("greaterThan", "lessThan", "greaterThanOrEqual", "lessThanOrEqual", "equals", "notEquals", "absGreaterThan"), number(x));
    }

    private int[] shuffled(int count) {
        List<Integer> axes = new ArrayList<>(IntStream.range(0, count).boxed().toList());
        Collections.shuffle(axes, random);
        return axes.stream().mapToInt(axis -> axis).toArray();
    }

    /** The next call, or null if the one that was drawn does not suit the array. */
    Call draw() {
        Twin x = arrays.get(Math.max(random.nextInt(arrays.size()), random.nextInt(arrays.size())));
        return switch (random.nextInt(6)) {
            case 0, 1 -> view(x, ours(x));
            case 2 -> write(x, ours(x));
            case 3 -> arithmetic(x, ours(x));
            case 4 -> reduction(x, ours(x));
            default -> other(x, ours(x));
        };
    }

    private Call view(Twin x, INDArray own) {
        if (own.rank() == 0) {
            return null;
        }
        int axis = random.nextInt(own.rank());
        long position = random.nextLong(own.size(axis));
        long divisor = IntStream.of(shuffled(4)).map(at -> at + 1).filter(at -> own.length() % at == 0).findFirst().orElseThrow();
        return switch (random.nextInt(10)) {
            case 0, 1, 2 -> new Call(x, "get", indices(own, random.nextInt(4) == 0));
            case 3 -> new Call(x, "transpose");
            case 4 -> new Call(x, "permute", shuffled(own.rank()));
            case 5 -> new Call(x, "reshape", own.ordering() == 'f' && own.elementWiseStride() == 0 ? 'c' : pick('c', 'f'), pick(new long[] {divisor, -1}, new long[] {-1, 1, divisor}, new long[] {own.length()}, new long[] {7, 7}));
            case 6 -> new Call(x, axis == 0 ? "getRow" : "getColumn", position);
            case 7 -> new Call(x, "slice", position, axis);
            case 8 -> {
                int[] axes = Arrays.copyOf(shuffled(own.rank()), axis + 1);
                yield new Call(x, "tensorAlongDimension", random.nextLong(own.tensorsAlongDimension(axes)), axes);
            }
            default -> pick(new Call(x, "ravel"), new Call(x, "dup"), new Call(x, "dup", 'f'), new Call(x, "castTo", twin(type())), new Call(ND4J, "expandDims", x, axis));
        };
    }

    private Call write(Twin x, INDArray own) {
        long[] place = Arrays.stream(own.shape()).map(random::nextLong).toArray();
        double value = own.isB() ? random.nextInt(2) : random.nextInt(1, 9);
        return switch (random.nextInt(8)) {
            case 0 -> new Call(x, "putScalar", random.nextLong(own.length()), value);
            case 1 -> own.rank() == 0 ? null : new Call(x, "putScalar", place, value);
            case 2 -> new Call(x, "assign", value);
            case 3 -> new Call(x, "assign", operand(x, false));
            case 4 -> !own.isMatrix() || !DifferentialTest.isWhole(x.call("slice", place[0])) ? null : new Call(x, "putRow", place[0], fresh(own.dataType(), own.columns()));
            case 5 -> {
                Twin indices = indices(own, false);
                Twin part = x.call("get", indices);
                yield own.rank() == 0 || !DifferentialTest.isWhole(part) ? null : new Call(x, "put", indices, fresh(own.dataType(), ours(part).shape()));
            }
            case 6 -> own.isB() ? null : new Call(BOOLEAN_INDEXING, "replaceWhere", x, value, condition(own));
            default -> own.isB() || own.rank() == 0 || own.size(-1) == 1 || own.size(0) == 1 ? null : new Call(x, "cumsumi", own.rank() - 1);
        };
    }

    private Call arithmetic(Twin x, INDArray own) {
        String name = pick("add", "sub", "mul", "div", "rsub", "rdiv");
        String form = name + pick("", "i");
        Object other = switch (random.nextInt(4)) {
            case 0 -> own.isZ() && random.nextInt(9) == 0 && name.equals(form) ? (Number) 0.5 : number(own);
            case 1 -> {
                int axis = random.nextInt(2);
                form += own.isMatrix() && !own.isScalar() ? (axis == 0 ? "ColumnVector" : "RowVector") : "";
                yield form.endsWith("Vector") ? fresh(own.dataType(), axis == 0 ? new long[] {own.rows(), 1} : new long[] {own.columns()})
                        : fresh(own.isR() && !name.endsWith("div") ? type() : own.dataType(), own.shape());
            }
            default -> own.size(-1) > 1 && random.nextInt(20) == 0 ? fresh(own.dataType(), 7) : operand(x, true);
        };
        Object divisor = name.equals("div") ? other : name.equals("rdiv") ? x : 1;
        // ND4J ends the process on dividing an integer by zero, and cannot broadcast an array of one element.
        boolean unsafe = (divisor instanceof Twin array && !ours(array).all()) || (own.length() == 1 && other instanceof Twin second && !ours(second).equalShapes(own));
        return unsafe ? null : new Call(x, form, other);
    }

    private Call reduction(Twin x, INDArray own) {
        int[] axes = Arrays.copyOf(shuffled(own.rank()), random.nextInt(own.rank() + 1));
        String name = pick("sum", "mean", "max", "min", "norm1", "norm2", "normmax", "std", "var", "amax", "argMax");
        // Over one element, ND4J gives back a view of it, whatever the reduction.
        boolean single = own.length() == own.tensorsAlongDimension(axes);
        if (single && (!own.isR() || !name.matches("std|var|norm.*"))) {
            return null;
        }
        return switch (random.nextInt(4)) {
            case 0 -> own.isB() && own.isScalar() ? null : new Call(x, (name.equals("argMax") ? "median" : name) + "Number");
            case 1 -> name.startsWith("a") ? null : new Call(x, name, random.nextBoolean(), axes);
            default -> own.isB() && name.equals("argMax") ? null : new Call(x, name, axes);
        };
    }

    private Call other(Twin x, INDArray own) {
        int axis = random.nextInt(Math.max(own.rank(), 1));
        return switch (random.nextInt(9)) {
            case 0 -> own.isB() ? null : new Call(x, pick("gt", "lt", "eq", "neq", "gte", "lte"), number(own));
            case 1 -> new Call(x, pick("gt", "lt", "eq", "neq"), operand(x, true));
            case 2 -> own.isB() ? null : new Call(TRANSFORMS, pick("abs", "neg", "sign", "floor", "round", "tanh", "sigmoid", "sin", "relu"), x, random.nextBoolean());
            case 3 -> own.isB() ? null : new Call(TRANSFORMS, pick("max", "min"), x, operand(x, false), random.nextBoolean());
            case 4 -> !own.isMatrix() || !own.isR() ? null : new Call(x, "mmul", random.nextBoolean() ? x.call("dup").call("transpose") : fresh(own.dataType(), pick(own.size(1), 2L), size() + 1));
            case 5 -> own.rank() == 0 ? null : new Call(ND4J, pick("concat", "stack"), axis, ARRAY.arrayOf(List.of(x, operand(x, false))));
            case 6 -> new Call(x, "equals", operand(x, true));
            case 7 -> new Call(x, "getDouble", random.nextLong(own.length() + 1));
            default -> new Call(x.call("dup"), "toString");
        };
    }

    /** The call as text. */
    String describe(Call call) {
        Stream<String> all = Stream.concat(Stream.of(call.receiver), Stream.of(call.arguments)).map(it -> {
            Object own = it instanceof Twin twin ? twin.ours() : it;
            return own instanceof INDArray[] parts ? Stream.of(parts).map(INDArray::shapeInfoToString).toList().toString()
                    : own instanceof INDArray array ? "#" + arrays.indexOf(it) + " " + array.shapeInfoToString() : Arrays.deepToString(new Object[] {own});
        });
        return call.name + " " + all.toList();
    }
}
