package org.tensorite;

/** The type of the elements of a buffer or tensor, under TFLite's names, with ND4J's as aliases. */
public enum DataType {
    /** One byte; anything but zero is true. */
    BOOL(6, 8, boolean.class),
    /** Signed 8-bit integer. */
    INT8(9, 8, byte.class),
    /** Signed 16-bit integer. */
    INT16(7, 16, short.class),
    /** Signed 32-bit integer. */
    INT32(2, 32, int.class),
    /** Signed 64-bit integer. */
    INT64(4, 64, long.class),
    /** Unsigned 8-bit integer. */
    UINT8(3, 8, byte.class),
    /** Unsigned 16-bit integer. */
    UINT16(17, 16, short.class),
    /** Unsigned 32-bit integer. */
    UINT32(16, 32, int.class),
    /** Unsigned 64-bit integer. */
    UINT64(13, 64, long.class),
    /** IEEE half precision. */
    FLOAT16(10, 16, null),
    /** The upper half of a float. */
    BFLOAT16(19, 16, null),
    /** IEEE single precision. */
    FLOAT32(1, 32, float.class),
    /** IEEE double precision. */
    FLOAT64(11, 64, double.class),
    /** Two floats, the real part first. */
    COMPLEX64(8, 64, null),
    /** Two doubles, the real part first. */
    COMPLEX128(12, 128, null),
    /** 8-bit float with 4 exponent bits and no infinities. */
    FLOAT8_E4M3FN(22, 8, null),
    /** 8-bit float with 5 exponent bits. */
    FLOAT8_E5M2(23, 8, null),
    /** Signed 4-bit integer, two to a byte, the first in the low bits. */
    INT4(18, 4, null),
    /** Unsigned 4-bit integer, two to a byte, the first in the low bits. */
    UINT4(21, 4, null),
    /** Signed 2-bit integer, four to a byte, the first in the low bits. */
    INT2(20, 2, null),
    /** Strings of any length. */
    STRING(5, 0, String.class);

    /** ND4J's name for {@link #INT8}. */
    public static final DataType BYTE = INT8;
    /** ND4J's name for {@link #INT16}. */
    public static final DataType SHORT = INT16;
    /** ND4J's name for {@link #INT32}. */
    public static final DataType INT = INT32;
    /** ND4J's name for {@link #INT64}. */
    public static final DataType LONG = INT64;
    /** ND4J's name for {@link #UINT8}. */
    public static final DataType UBYTE = UINT8;
    /** ND4J's name for {@link #FLOAT16}. */
    public static final DataType HALF = FLOAT16;
    /** ND4J's name for {@link #FLOAT32}. */
    public static final DataType FLOAT = FLOAT32;
    /** ND4J's name for {@link #FLOAT64}. */
    public static final DataType DOUBLE = FLOAT64;
    /** ND4J's name for {@link #STRING}. */
    public static final DataType UTF8 = STRING;

    private static final DataType[] ALL = values();

    /** Its TfLiteType. */
    final int code;
    final int bits;
    /** The Java type with the same bits, or null. */
    final Class<?> carrier;

    DataType(int code, int bits, Class<?> carrier) {
        this.code = code;
        this.bits = bits;
        this.carrier = carrier;
    }

    /** {@return the bytes of one element, or -1 for strings and for types that share a byte} */
    public int byteSize() {
        return bits >= 8 ? bits / 8 : -1;
    }

    /** {@return the bits of one element, or 0 for strings} */
    public int bitSize() {
        return bits;
    }

    /** The bytes that {@code count} elements take. */
    long bytes(long count) {
        if (count < 0 || count > Long.MAX_VALUE / 256) {
            throw new IllegalArgumentException("a length cannot be " + count);
        }
        return (count * bits + 7) / 8;
    }

    /** Whether the type is one of the integers, packed or not. */
    boolean isInteger() {
        return switch (this) {
            case INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64, INT4, UINT4, INT2 -> true;
            default -> false;
        };
    }

    static DataType ofCode(long code) {
        for (DataType type : ALL) {
            if (type.code == code) {
                return type;
            }
        }
        throw new IllegalArgumentException("no type has the code " + code);
    }

    /** The type of a Java value of this class, which is the signed one among integers. */
    static DataType ofCarrier(Class<?> carrier) {
        for (DataType type : ALL) {
            if (type.carrier == carrier && carrier != null) {
                return type;
            }
        }
        throw new IllegalArgumentException("there is no tensor type for " + carrier);
    }
}
