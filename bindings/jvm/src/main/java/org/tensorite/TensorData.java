package org.tensorite;

/**
 * A tensor's own memory under the names of the members of TFLite's {@code TfLitePtrUnion}.
 *
 * <p>Each call gives a new {@link Window} at position 0. Any member but {@link #raw} and the one for the tensor's type
 * throws {@link IllegalStateException}.
 */
public final class TensorData {
    private final Region region;

    TensorData(Region region) {
        this.region = region;
    }

    private Region as(DataType type, String member) {
        region.requireOpen();
        if (region.type != type) {
            throw new IllegalStateException(member + "() is for " + type + ", but the tensor holds " + region.type);
        }
        return region;
    }

    /** {@return the INT32 elements} */
    public Window.Ints i32() {
        return new Window.Ints(as(DataType.INT32, "i32"));
    }

    /** {@return the UINT32 elements} */
    public Window.Ints u32() {
        return new Window.Ints(as(DataType.UINT32, "u32"));
    }

    /** {@return the INT64 elements} */
    public Window.Longs i64() {
        return new Window.Longs(as(DataType.INT64, "i64"));
    }

    /** {@return the UINT64 elements} */
    public Window.Longs u64() {
        return new Window.Longs(as(DataType.UINT64, "u64"));
    }

    /** {@return the FLOAT32 elements} */
    public Window.Floats f() {
        return new Window.Floats(as(DataType.FLOAT32, "f"));
    }

    /** {@return the FLOAT16 elements, converted to and from float} */
    public Window.Floats f16() {
        return new Window.Floats(as(DataType.FLOAT16, "f16"));
    }

    /** {@return the BFLOAT16 elements, converted to and from float} */
    public Window.Floats bf16() {
        return new Window.Floats(as(DataType.BFLOAT16, "bf16"));
    }

    /** {@return the FLOAT64 elements} */
    public Window.Doubles f64() {
        return new Window.Doubles(as(DataType.FLOAT64, "f64"));
    }

    /** {@return the UINT8 elements} */
    public Window.Bytes uint8() {
        return new Window.Bytes(as(DataType.UINT8, "uint8"));
    }

    /** {@return the INT8 elements} */
    public Window.Bytes int8() {
        return new Window.Bytes(as(DataType.INT8, "int8"));
    }

    /** {@return the INT16 elements} */
    public Window.Shorts i16() {
        return new Window.Shorts(as(DataType.INT16, "i16"));
    }

    /** {@return the UINT16 elements} */
    public Window.Shorts ui16() {
        return new Window.Shorts(as(DataType.UINT16, "ui16"));
    }

    /** {@return the BOOL elements} */
    public Window.Booleans b() {
        return new Window.Booleans(as(DataType.BOOL, "b"));
    }

    /** {@return the COMPLEX64 elements} */
    public Window.Complexes c64() {
        return new Window.Complexes(as(DataType.COMPLEX64, "c64"));
    }

    /** {@return the COMPLEX128 elements} */
    public Window.Complexes c128() {
        return new Window.Complexes(as(DataType.COMPLEX128, "c128"));
    }

    /** {@return the bytes of a tensor of any type, little-endian} */
    public Window.Bytes raw() {
        region.requireOpen();
        return new Window.Bytes(region.reinterpreted(DataType.INT8));
    }
}
