package org.tensorite;

import java.util.Objects;

/** A buffer of strings, in TFLite's layout. They cannot be changed or read as numbers. */
public final class Utf8Buffer extends DataBuffer {
    private volatile String[] decoded;

    Utf8Buffer(Region region) {
        super(region);
    }

    /** {@code length} empty strings. */
    public Utf8Buffer(long length) {
        super(Region.zeros(DataType.STRING, length));
    }

    /** The values, as UTF-8. */
    public Utf8Buffer(String... values) {
        super(EagerTensor.intoBuffer(Nested.encodeStrings(values)).region);
    }

    private String[] strings() {
        region.requireOpen();
        if (decoded == null) {
            decoded = region.strings();
        }
        return decoded;
    }

    /** {@return one string} */
    public String getString(long index) {
        return strings()[(int) Objects.checkIndex(index, length())];
    }

    /** {@return a copy of all the strings} */
    public String[] asString() {
        return strings().clone();
    }

    @Override
    public DataBuffer dup() {
        return new Utf8Buffer(strings());
    }

    @Override
    public DataBuffer castTo(DataType type) {
        return type == DataType.STRING ? dup() : super.castTo(type);
    }

    @Override
    String show(long index) {
        return '"' + getString(index) + '"';
    }
}
