package org.tensorite.lite;

/** The element types that TFLite's Java API has. */
public enum DataType {
    /** IEEE single precision. */
    FLOAT32(4),
    /** Signed 32-bit integer. */
    INT32(4),
    /** Unsigned 8-bit integer. */
    UINT8(1),
    /** Signed 64-bit integer. */
    INT64(8),
    /** Strings of any length. */
    STRING(-1),
    /** True or false. */
    BOOL(-1),
    /** Signed 16-bit integer. */
    INT16(2),
    /** Signed 8-bit integer. */
    INT8(1);

    private final int bytes;

    DataType(int bytes) {
        this.bytes = bytes;
    }

    /** {@return the bytes in an element, or as in TFLite -1 for strings and booleans} */
    public int byteSize() {
        return bytes;
    }
}
