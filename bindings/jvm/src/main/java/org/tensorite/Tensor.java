package org.tensorite;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.reflect.Array;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Objects;
import java.util.function.Supplier;

/**
 * Elements of one type with a shape, in row-major order, with TF.js's chained ops and the accessors of TFLite's tensor.
 *
 * <p>Ops run at once, broadcast as in NumPy, count negative axes from the end, and give a new tensor. Bad arguments
 * throw {@link IllegalArgumentException}. {@link #tidy} closes the tensors in the middle of a chain:
 *
 * <pre>{@code
 * try (Tensor y = Tensor.tidy(() -> Tensor.of(new float[] {-1.5f, 2.25f}).mul(2).relu().toInt())) {
 *     int[] values = y.buffer().asInt();   // 0, 4
 * }
 * }</pre>
 *
 * <p>The other operand of an elementwise op is a tensor, or a number that takes this tensor's type where its kind
 * allows. A reduction given no axes reduces them all. Images are NHWC, with or without the batch axis. Windows, strides
 * and dilations are a height and a width, or one size for both; null strides and dilations are 1. A padding is
 * {@code "same"} or {@code "valid"}, or the amounts {@code {{top, bottom}, {left, right}}}.
 */
public abstract class Tensor extends ChainedOps implements AutoCloseable {
    /** How a tensor's integers stand for reals: {@code (q - zeroPoint) * scale}. Both are 0 unless there is one scale. */
    public record QuantizationParams(float scale, int zeroPoint) {
        /** {@return the scale} */
        public float getScale() {
            return scale;
        }

        /** {@return the zero point} */
        public int getZeroPoint() {
            return zeroPoint;
        }
    }

    /** A native tensor that may be used until this is closed. */
    record Loan(long handle, Runnable end) implements AutoCloseable {
        @Override
        public void close() {
            end.run();
        }
    }

    private static final int RESHAPE = Arrays.asList(Native.opNames()).indexOf("reshape");

    Tensor() {}

    abstract Layout layout();

    abstract Loan lend();

    /** The tensor's own memory, which closes with it. */
    abstract Region memory();

    /** {@return a copy of arrays of primitives or strings of any depth, of one boxed value, or of a buffer as a vector} */
    public static Tensor of(Object values) {
        if (values instanceof DataBuffer buffer) {
            return of(buffer, buffer.length());
        }
        DataType type = DataType.ofCarrier(Nested.carrierOf(values));
        if (type == DataType.STRING) {
            return new EagerTensor(Nested.encodeStrings(values));
        }
        return EagerTensor.filled(type, Nested.shapeOf(values), memory -> Nested.write(values, memory));
    }

    /** {@return a copy of a buffer's elements, which must fill the shape} */
    public static Tensor of(DataBuffer buffer, long... shape) {
        if (buffer instanceof Utf8Buffer strings) {
            try (Tensor vector = of(strings.asString())) {
                return vector.reshape(shape);
            }
        }
        return EagerTensor.filled(buffer.dataType(), shape, buffer.region::copyTo);
    }

    /** {@return a tensor of zeros} */
    public static Tensor zeros(DataType type, long... shape) {
        return new EagerTensor(Native.zeros(type.code, shape.clone()));
    }

    /** {@return a tensor of ones} */
    public static Tensor ones(DataType type, long... shape) {
        try (Tensor zeros = zeros(type, shape)) {
            return zeros.onesLike();
        }
    }

    /** {@return the numbers from {@code start} up to but without {@code stop}} */
    public static Tensor range(DataType type, double start, double stop, double step) {
        return new EagerTensor(Native.range(type.code, start, stop, step));
    }

    /** {@return numbers drawn evenly from {@code low} up to but without {@code high}, the same for the same seed} */
    public static Tensor randomUniform(DataType type, double low, double high, long seed, long... shape) {
        return new EagerTensor(Native.random(false, shape.clone(), low, high, type.code, seed));
    }

    /** {@return normally distributed numbers, the same for the same seed} */
    public static Tensor randomNormal(DataType type, double mean, double deviation, long seed, long... shape) {
        return new EagerTensor(Native.random(true, shape.clone(), mean, deviation, type.code, seed));
    }

    /** {@return sums of products in Einstein's notation, such as {@code "ij,jk->ik"} for a matrix product} */
    public static Tensor einsum(String equation, Tensor... operands) {
        try (Arguments encoder = new Arguments()) {
            long[] handles = Arrays.stream(operands).mapToLong(encoder::handleOf).toArray();
            return new EagerTensor(Native.einsum(Objects.requireNonNull(equation, "equation"), handles));
        }
    }

    /** Runs {@code body}, and closes every tensor that it made on this thread except the one that it returns. */
    public static Tensor tidy(Supplier<Tensor> body) {
        return EagerTensor.tidied(body);
    }

    /** {@return the one tensor of a .npy, .npz, .safetensors, ND4J .bin, TF.js weights or CSV file} */
    public static Tensor load(Path file) throws IOException {
        return new EagerTensor(Native.loadTensor(file.toString(), null));
    }

    /** {@return one of the named tensors of a file} */
    public static Tensor load(Path file, String name) throws IOException {
        return new EagerTensor(Native.loadTensor(file.toString(), Objects.requireNonNull(name, "name")));
    }

    /** Replaces a file in one step, in the format that its extension names. */
    public void save(Path file) throws IOException {
        try (Loan loan = lend()) {
            Native.saveTensor(loan.handle, file.toString());
        }
    }

    /** {@return the next array that {@code Nd4j.write} wrote, in either order; the stream is left just after it} */
    public static Tensor read(InputStream in) throws IOException {
        return new EagerTensor(Native.readNd4j(Objects.requireNonNull(in, "in"), false));
    }

    /** Writes an array that {@code Nd4j.read} reads, with the ordering {@code 'c'} or {@code 'f'}. */
    public void write(OutputStream out, char order) throws IOException {
        if (order != 'c' && order != 'f') {
            throw new IllegalArgumentException("the order must be 'c' or 'f', not '" + order + "'");
        }
        writeStream(out, order);
    }

    final void writeStream(OutputStream out, char layout) throws IOException {
        try (Loan loan = lend()) {
            Native.writeStream(loan.handle, Objects.requireNonNull(out, "out"), layout);
        }
    }

    @Override
    final Tensor[] ops(int op, Object... arguments) {
        long[] handles;
        try (Arguments encoder = new Arguments()) {
            handles = Native.call(op, encoder.handleOf(this), encoder.encode(arguments));
        }
        Tensor[] results = new Tensor[handles.length];
        Arrays.setAll(results, at -> new EagerTensor(handles[at]));
        return results;
    }

    /** Takes axes too long for an int. */
    final Tensor reshape(long[] shape) {
        return ops(RESHAPE, shape)[0];
    }

    /** {@return the nearest integers of {@code type} that stand for these reals; {@link #dequantize} undoes it} */
    public Tensor quantize(DataType type, QuantizationParams parameters) {
        try (Loan loan = lend()) {
            return new EagerTensor(Native.quantize(loan.handle, type.code, parameters.scale, parameters.zeroPoint));
        }
    }

    /** {@return the type of the elements} */
    public DataType dataType() {
        return layout().type();
    }

    /** {@return the size of each axis} */
    public int[] shape() {
        return Layout.narrow(layout().shape());
    }

    /** {@return the size of each axis, for axes too long for {@link #shape}} */
    public long[] longShape() {
        return layout().shape().clone();
    }

    /** {@return the shape, with -1 for sizes that a model leaves open} */
    public int[] shapeSignature() {
        return shape();
    }

    /** {@return the number of axes} */
    public int numDimensions() {
        return layout().shape().length;
    }

    /** {@return the number of elements} */
    public long length() {
        return layout().count();
    }

    /** {@return the number of elements, which must fit an int} */
    public int numElements() {
        return Math.toIntExact(length());
    }

    /** {@return the number of bytes, which must fit an int} */
    public int numBytes() {
        return Math.toIntExact(dataType() == DataType.STRING ? memory().bytes : dataType().bytes(length()));
    }

    /** {@return its name in a model, or an empty string} */
    public String name() {
        return "";
    }

    /** {@return its index among a model's tensors, or -1} */
    public int index() {
        return -1;
    }

    /** {@return how its integers stand for reals} */
    public QuantizationParams quantizationParams() {
        return layout().quantization();
    }

    /** {@return typed windows on the tensor's own memory, named as the members of {@code TfLitePtrUnion}} */
    public TensorData data() {
        return new TensorData(memory());
    }

    /** {@return the tensor's own memory, which closes with the tensor; closing the buffer leaves the tensor open} */
    public DataBuffer buffer() {
        Region own = memory();
        own.requireOpen();
        return DataBuffer.over(
                new Region(own.type, own.length, own.bytes, own.start, own.backing, new Lifetime(own.lifetime)));
    }

    /** {@return the tensor's own memory, little-endian, which stays valid for as long as it is reachable} */
    public ByteBuffer asReadOnlyBuffer() {
        return memory().nio().asReadOnlyBuffer().order(ByteOrder.LITTLE_ENDIAN);
    }

    /** {@return a copy as nested arrays of the tensor's type and shape, such as {@code float[][]}, or one boxed value} */
    public Object toArray() {
        Class<?> carrier = dataType().carrier;
        if (carrier == null) {
            throw new UnsupportedOperationException("Java has no " + dataType() + "; cast the tensor first");
        }
        boolean scalar = numDimensions() == 0;
        Object array = copyTo(Array.newInstance(carrier, scalar ? new int[] {1} : shape()));
        return scalar ? Array.get(array, 0) : array;
    }

    /**
     * Copies the elements out, and returns the target.
     *
     * @param target nested arrays of the tensor's type and shape, or a flat one of its length; a NIO buffer, which is
     *     written at its position; or a {@link DataBuffer} of its length, to whose type the elements are converted
     */
    public <T> T copyTo(T target) {
        Region memory = memory();
        if (target instanceof Buffer buffer) {
            NioCopy.read(memory, buffer);
        } else if (target instanceof DataBuffer buffer) {
            memory.copyTo(buffer.region);
        } else {
            if (!target.getClass().isArray()) {
                throw new IllegalArgumentException("cannot copy a tensor into a " + target.getClass().getName());
            }
            requireCarrier(target);
            long[] shape = Nested.shapeOf(target);
            if (!fits(shape)) {
                throw new IllegalArgumentException("cannot copy a tensor of shape " + Arrays.toString(layout().shape())
                        + " into an array of shape " + Arrays.toString(shape));
            }
            if (memory.type == DataType.STRING) {
                Nested.readStrings(memory.strings(), target);
            } else {
                Nested.read(memory, target);
            }
        }
        return target;
    }

    /** Whether arrays of this shape are the tensor's, or one flat array of its length. */
    final boolean fits(long[] shape) {
        Layout layout = layout();
        boolean empty = layout.count() == 0 && Arrays.stream(shape).anyMatch(size -> size == 0);
        return empty || Arrays.equals(shape, layout.shape()) || (shape.length == 1 && shape[0] == layout.count());
    }

    final void requireCarrier(Object values) {
        if (Nested.carrierOf(values) != dataType().carrier) {
            throw new IllegalArgumentException(
                    "the tensor holds " + dataType() + ", which is not " + values.getClass().getSimpleName());
        }
    }

    /** Frees the tensor as soon as no op and no NIO view uses it. Twice is harmless. */
    @Override
    public abstract void close();

    /** TF.js's name for {@link #close}. */
    public void dispose() {
        close();
    }

    /** {@return the elements as NumPy prints them, shortened if there are many} */
    @Override
    public String toString() {
        try (Loan loan = lend()) {
            return Native.tensorText(loan.handle);
        } catch (IllegalStateException | IllegalArgumentException unreadable) {
            return "Tensor(" + unreadable.getMessage() + ")";
        }
    }
}
