package org.tensorite.nd4j.linalg.api.buffer;

/** The type of an array's elements. No array here has {@code UTF8}, {@code COMPRESSED} or {@code UNKNOWN}. */
public enum DataType {
    DOUBLE(org.tensorite.DataType.FLOAT64, 17),
    FLOAT(org.tensorite.DataType.FLOAT32, 9),
    HALF(org.tensorite.DataType.FLOAT16, 5),
    LONG(org.tensorite.DataType.INT64, -1),
    INT(org.tensorite.DataType.INT32, -1),
    SHORT(org.tensorite.DataType.INT16, -1),
    UBYTE(org.tensorite.DataType.UINT8, -1),
    BYTE(org.tensorite.DataType.INT8, -1),
    BOOL(org.tensorite.DataType.BOOL, -1),
    UTF8(null, -1),
    COMPRESSED(null, -1),
    BFLOAT16(org.tensorite.DataType.BFLOAT16, 4),
    UINT16(org.tensorite.DataType.UINT16, -1),
    UINT32(org.tensorite.DataType.UINT32, -1),
    UINT64(org.tensorite.DataType.UINT64, -1),
    UNKNOWN(null, -1);

    public static final DataType FLOAT16 = HALF;
    public static final DataType INT64 = LONG;
    public static final DataType INT32 = INT;
    public static final DataType INT16 = SHORT;
    public static final DataType INT8 = BYTE;
    public static final DataType UINT8 = UBYTE;

    private static final DataType[] BY_ENGINE = new DataType[org.tensorite.DataType.values().length];

    static {
        for (DataType type : values()) {
            if (type.engine != null) {
                BY_ENGINE[type.engine.ordinal()] = type;
            }
        }
    }

    private final org.tensorite.DataType engine;
    private final int precision;

    DataType(org.tensorite.DataType engine, int precision) {
        this.engine = engine;
        this.precision = precision;
    }

    /** {@return the type that Tensorite's own stands for} */
    public static DataType of(org.tensorite.DataType engine) {
        DataType type = BY_ENGINE[engine.ordinal()];
        if (type == null) {
            throw new UnsupportedOperationException("an INDArray cannot hold " + engine);
        }
        return type;
    }

    /** {@return Tensorite's own name for it} */
    public org.tensorite.DataType engine() {
        if (engine == null) {
            throw new UnsupportedOperationException("an INDArray cannot hold " + this);
        }
        return engine;
    }

    /** {@return whether it is a floating-point type} */
    public boolean isFPType() { return precision > 0; }

    /** {@return whether it is an integer type} */
    public boolean isIntType() { return isNumerical() && !isFPType(); }

    /** {@return whether it is either} */
    public boolean isNumerical() { return engine != null && this != BOOL; }

    /** {@return whether it has negative numbers} */
    public boolean isSigned() { return isNumerical() && !name().startsWith("U"); }

    /** {@return the decimal digits that tell its values apart, or -1 unless it is a floating-point type} */
    public int precision() { return precision; }

    /** {@return the bytes of one element, or -1} */
    public int width() { return engine == null ? -1 : engine.byteSize(); }
}
