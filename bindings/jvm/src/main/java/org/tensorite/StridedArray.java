package org.tensorite;

import java.io.IOException;
import java.io.OutputStream;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * The engine's mutable array, on which the {@code org.tensorite.nd4j} API stands. Programs use that API.
 *
 * <p>Element {@code i} lies {@code i · strides} elements after the first; that distance is its <i>position</i>. Views
 * share their memory. An operand that overlaps its target gives the result that a copy of it would.
 *
 * <pre>{@code
 * StridedArray x = StridedArray.allocate(DataType.FLOAT32, new long[] {2, 3}, new long[] {3, 1}, true);
 * StridedArray column = x.view(1, new long[] {2}, new long[] {3});
 * column.compute(StridedArray.Function.ADD, column, 5L);
 * x.call("sum")[0].getDouble(0);   // 10
 * }</pre>
 */
public final class StridedArray {
    /** What {@link #compute} applies to each element, or each pair. Integer {@code DIV} rounds toward zero. */
    public enum Function {
        COPY, COPY_WHERE, ABS, NEG, SIGN, SQUARE, SQRT, RSQRT, RECIPROCAL, FLOOR, CEIL, ROUND, EXP, EXPM1, LOG, LOG1P,
        SIN, COS, TAN, ASIN, ACOS, ATAN, SINH, COSH, TANH, ASINH, ACOSH, ATANH, ERF, SIGMOID, SOFTPLUS, ELU, IS_NAN,
        IS_INF, IS_FINITE, ADD, SUB, MUL, DIV, FLOOR_DIV, FLOOR_MOD, REM, POW, MAX, MIN, SQUARED_DIFFERENCE, ATAN2,
        PRELU, AND, OR, XOR, EQUAL, NOT_EQUAL, LESS, LESS_EQUAL;

        private final int place;

        Function() {
            String own = name().replace("_", "");
            place = IntStream.range(0, FUNCTIONS.length).filter(at -> FUNCTIONS[at].equalsIgnoreCase(own)).findAny().orElseThrow();
        }
    }

    private static final int MAX_RANK = 32;
    private static final String[] FUNCTIONS = Native.functionNames();
    private static final Map<String, Integer> OPS = places(Native.opNames());

    final Storage storage;
    private final long offset;
    private final long[] shape;
    private final long[] strides;
    private final long length;

    /** The view must lie within the storage, and nothing else may hold the arrays. */
    private StridedArray(Storage storage, long offset, long[] shape, long[] strides) {
        this.storage = storage;
        this.offset = offset;
        this.shape = shape;
        this.strides = strides;
        long count = 1;
        for (long size : shape) {
            count *= size;
        }
        this.length = count;
    }

    private static Map<String, Integer> places(String[] names) {
        return IntStream.range(0, names.length).boxed().collect(Collectors.toMap(at -> names[at], at -> at));
    }

    /** The elements from the first of a view to its last. */
    private static long span(long[] shape, long[] strides) {
        if (shape.length > MAX_RANK) {
            throw new IllegalArgumentException("an array has at most " + MAX_RANK + " axes, not " + shape.length);
        }
        boolean valid = shape.length == strides.length;
        long span = 1;
        long count = 1;
        boolean empty = false;
        try {
            for (int axis = 0; valid && axis < shape.length; axis++) {
                valid = shape[axis] >= 0 && strides[axis] >= 0;
                empty |= shape[axis] == 0;
                count = Math.multiplyExact(count, Math.max(shape[axis], 1));
                span = Math.addExact(span, Math.multiplyExact(Math.max(shape[axis] - 1, 0), strides[axis]));
            }
        } catch (ArithmeticException overflow) {
            valid = false;
        }
        if (!valid) {
            throw new IllegalArgumentException(
                    "no array has the shape " + Arrays.toString(shape) + " and the strides " + Arrays.toString(strides));
        }
        return empty ? 0 : span;
    }

    /** {@return an array in new memory, which holds anything unless it is {@code zeroed}} */
    public static StridedArray allocate(DataType type, long[] shape, long[] strides, boolean zeroed) {
        long[] ownShape = shape.clone();
        long[] ownStrides = strides.clone();
        return new StridedArray(Storage.allocate(type, span(ownShape, ownStrides), zeroed), 0, ownShape, ownStrides);
    }

    /** {@return any view of the same memory that starts at a position of this one; no stride is negative} */
    public StridedArray view(long position, long[] shape, long[] strides) {
        long[] ownShape = shape.clone();
        long[] ownStrides = strides.clone();
        long span = span(ownShape, ownStrides);
        long first = span == 0 ? 0 : Objects.checkFromIndexSize(offset + position, span, storage.length);
        return new StridedArray(storage, first, ownShape, ownStrides);
    }

    /** {@return all the memory from this view's first element to its last, as a vector} */
    public StridedArray memory() {
        return new StridedArray(storage, offset, new long[] {span(shape, strides)}, new long[] {1});
    }

    /** {@return a copy of a tensor, in C order} */
    public static StridedArray copyOf(Tensor tensor) {
        try (Tensor.Loan loan = tensor.lend()) {
            return decode(Native.arrayOfTensor(loan.handle(), Storage.PADDING))[0];
        }
    }

    /** {@return a copy as a tensor, which a model can take} */
    public Tensor toTensor() {
        try (Arguments encoder = new Arguments()) {
            return new EagerTensor(Native.tensorOfArray(encoder.add(this).words(), encoder.heaps()));
        }
    }

    /** {@return the array that the bytes of a .npy file hold} */
    public static StridedArray readNpy(byte[] bytes) throws IOException {
        try (Tensor tensor = new EagerTensor(Native.readNpy(Objects.requireNonNull(bytes, "bytes")))) {
            return copyOf(tensor);
        }
    }

    /** Writes the bytes of a .npy file. */
    public void writeNpy(OutputStream out) throws IOException {
        try (Tensor tensor = toTensor()) {
            tensor.writeStream(out, 'n');
        }
    }

    /** Reads what the native {@code hand_over} wrote. Small results stay where they are in it. */
    private static StridedArray[] decode(byte[] results) {
        ByteBuffer words = ByteBuffer.wrap(results).order(ByteOrder.LITTLE_ENDIAN).position(Storage.PADDING);
        List<StridedArray> arrays = new ArrayList<>(1);
        while (words.hasRemaining()) {
            DataType type = DataType.ofCode(words.getLong());
            long[] shape = new long[(int) words.getLong()];
            long block = words.getLong();
            long address = words.getLong();
            long[] strides = new long[shape.length];
            long count = 1;
            Arrays.setAll(shape, axis -> words.getLong());
            for (int axis = shape.length - 1; axis >= 0; count *= shape[axis--]) {
                strides[axis] = count;
            }
            Storage storage = block != 0
                    ? Storage.ofBlock(type, count, block, address)
                    : new Storage(type, count, results, words.position());
            words.position(words.position() + (block != 0 ? 0 : (int) (type.bytes(count) + 7) & -8));
            arrays.add(new StridedArray(storage, 0, shape, strides));
        }
        return arrays.toArray(new StridedArray[0]);
    }

    /** Writes a tag, a count, the type, the place, the shape and the strides, and tells where they end. */
    int encode(long[] words, int at) {
        words[at++] = 'a';
        words[at++] = 2 + 2 * shape.length;
        words[at++] = storage.type.code;
        words[at++] = storage.locate(offset);
        for (int axis = 0; axis < shape.length; axis++) {
            words[at + axis] = shape[axis];
            words[at + shape.length + axis] = strides[axis];
        }
        return at + 2 * shape.length;
    }

    int encodedLength() {
        return 4 + 2 * shape.length;
    }

    private int encode(Object operand, long[] words, int at) {
        if (operand == null || operand == this) {
            words[at] = '-';
            return at + 2;
        } else if (operand instanceof StridedArray array) {
            return array.encode(words, at);
        }
        words[at] = operand instanceof Long ? 'i' : 'f';
        words[at + 1] = 1;
        words[at + 2] = operand instanceof Long whole ? whole : Double.doubleToRawLongBits((Double) operand);
        return at + 3;
    }

    /**
     * Gives each element a function of the operands, which broadcast to this shape, converted to this type.
     *
     * @param a an array, or a {@code Long} or {@code Double} that takes the other operand's type where its kind allows
     * @param b the same, or null for a function of one. {@code COPY_WHERE} copies it where {@code a} is true.
     * @return this array
     */
    public StridedArray compute(Function function, Object a, Object b) {
        StridedArray first = a instanceof StridedArray array ? array : this;
        StridedArray second = b instanceof StridedArray array ? array : this;
        long[] words = new long[encodedLength() + first.encodedLength() + second.encodedLength()];
        int count = encode(b, words, encode(a, words, encode(words, 0)));
        Object own = storage.owner();
        Object left = first.storage.owner();
        Object right = second.storage.owner();
        Native.compute(function.place, words, count, storage.heap, first.storage.heap, second.storage.heap);
        Reference.reachabilityFence(own);
        Reference.reachabilityFence(left);
        Reference.reachabilityFence(right);
        return this;
    }

    /** {@return the results, in new memory and C order, of an op of {@link Tensor} that takes arrays for tensors} */
    public StridedArray[] call(String op, Object... arguments) {
        Integer place = OPS.get(op);
        if (place == null) {
            throw new IllegalArgumentException("there is no op called " + op);
        }
        try (Arguments encoder = new Arguments()) {
            return decode(Native.callOnArrays(place, encoder.add(this).encode(arguments), encoder.heaps(), Storage.PADDING));
        }
    }

    /** {@return the type of the elements} */
    public DataType dataType() {
        return storage.type;
    }

    /** {@return the number of axes} */
    public int rank() {
        return shape.length;
    }

    /** {@return the number of elements} */
    public long length() {
        return length;
    }

    /** {@return the size of an axis} */
    public long size(int axis) {
        return shape[axis];
    }

    /** {@return the distance between neighbours along an axis} */
    public long stride(int axis) {
        return strides[axis];
    }

    /** {@return the size of each axis} */
    public long[] shape() {
        return shape.clone();
    }

    /** {@return the stride of each axis} */
    public long[] strides() {
        return strides.clone();
    }

    /** {@return the elements of the memory that come before this view's first} */
    public long offset() {
        return offset;
    }

    /** {@return whether both are views of one memory} */
    public boolean sharesMemory(StridedArray other) {
        return storage == other.storage;
    }

    /** {@return the element at a position} */
    public double getDouble(long position) {
        return storage.getDouble(offset + position);
    }

    /** {@return the element at a position, exactly if it is an integer} */
    public long getLong(long position) {
        return storage.getLong(offset + position);
    }

    /** Writes the element at a position, converted by Java's cast rules. */
    public void setDouble(long position, double value) {
        storage.setDouble(offset + position, value);
    }

    /** Writes the element at a position, converted by Java's cast rules. */
    public void setLong(long position, long value) {
        storage.setLong(offset + position, value);
    }

    /** {@return the primitive array, filled from the memory at a position and after it} */
    public <T> T read(long position, T values) {
        storage.transfer(offset + position, values, false);
        return values;
    }

    /** Copies a primitive array into the memory at a position and after it. */
    public void write(long position, Object values) {
        storage.transfer(offset + position, values, true);
    }

    /** {@return the {@link #memory} itself, little-endian} */
    public ByteBuffer nio() {
        return storage.nio(offset, span(shape, strides));
    }

    /** Leaves the memory to the collector. Every view of it then throws {@link IllegalStateException}. */
    public void release() {
        storage.close();
    }

    /** {@return whether {@link #release} has been called on any view of the memory} */
    public boolean isReleased() {
        return storage.isClosed();
    }
}
