package org.tensorite;

import java.lang.invoke.MethodType;
import java.lang.reflect.Array;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.function.Consumer;

/** Java's arrays of arrays, and boxed numbers and strings as the case with no axes. */
final class Nested {
    private Nested() {}

    /** The primitive type, or String, at the bottom. */
    static Class<?> carrierOf(Object value) {
        Class<?> type = value.getClass();
        if (!type.isArray()) {
            return MethodType.methodType(type).unwrap().returnType();
        }
        while (type.isArray()) {
            type = type.getComponentType();
        }
        return type;
    }

    /** The shape by the first element along each axis. The others are checked as they are visited. */
    static long[] shapeOf(Object value) {
        int rank = 0;
        for (Class<?> type = value.getClass(); type.isArray(); type = type.getComponentType()) {
            rank++;
        }
        long[] shape = new long[rank];
        for (int axis = 0; axis < rank && value != null; axis++) {
            shape[axis] = Array.getLength(value);
            value = axis + 1 < rank && shape[axis] > 0 ? ((Object[]) value)[0] : null;
        }
        return shape;
    }

    /** Visits the innermost arrays in order. */
    private static void rows(Object value, long[] shape, int axis, Consumer<Object> visit) {
        if (value == null || Array.getLength(value) != shape[axis]) {
            throw new IllegalArgumentException("the array is ragged or has a null on axis " + axis + "; its first elements"
                    + " give the shape " + Arrays.toString(shape));
        }
        if (axis + 1 == shape.length) {
            visit.accept(value);
            return;
        }
        for (Object part : (Object[]) value) {
            rows(part, shape, axis + 1, visit);
        }
    }

    private static void rows(Object value, Consumer<Object> visit) {
        if (value.getClass().isArray()) {
            rows(value, shapeOf(value), 0, visit);
        } else {
            Object single = Array.newInstance(carrierOf(value), 1);
            Array.set(single, 0, value);
            visit.accept(single);
        }
    }

    /** Copies numbers into a region of their own width and count. */
    static void write(Object value, Region target) {
        transfer(value, target, true);
    }

    /** Copies a region into arrays of its own width and count. */
    static void read(Region source, Object value) {
        transfer(value, source, false);
    }

    private static void transfer(Object value, Region region, boolean write) {
        if (value.getClass().isArray() && value.getClass().getComponentType().isPrimitive() && region.length > 1 << 20) {
            if (write) {
                region.write(0, value, 0, Array.getLength(value));
            } else {
                region.read(0, value, 0, Array.getLength(value));
            }
            return;
        }
        region.retain();
        try {
            rows(value, mover(carrierOf(value), NioCopy.typed(region.borrow(), region.type.carrier), write));
        } finally {
            region.lifetime.release();
        }
    }

    /** What moves one row to or from the memory's position. */
    private static Consumer<Object> mover(Class<?> carrier, Buffer memory, boolean write) {
        if (memory instanceof java.nio.FloatBuffer floats) {
            return write ? row -> floats.put((float[]) row) : row -> floats.get((float[]) row);
        } else if (memory instanceof java.nio.IntBuffer ints) {
            return write ? row -> ints.put((int[]) row) : row -> ints.get((int[]) row);
        } else if (memory instanceof java.nio.LongBuffer longs) {
            return write ? row -> longs.put((long[]) row) : row -> longs.get((long[]) row);
        } else if (memory instanceof java.nio.DoubleBuffer doubles) {
            return write ? row -> doubles.put((double[]) row) : row -> doubles.get((double[]) row);
        } else if (memory instanceof java.nio.ShortBuffer shorts) {
            return write ? row -> shorts.put((short[]) row) : row -> shorts.get((short[]) row);
        }
        ByteBuffer bytes = (ByteBuffer) memory;
        if (carrier == byte.class) {
            return write ? row -> bytes.put((byte[]) row) : row -> bytes.get((byte[]) row);
        }
        return row -> {
            boolean[] flags = (boolean[]) row;
            for (int at = 0; at < flags.length; at++) {
                if (write) {
                    bytes.put((byte) (flags[at] ? 1 : 0));
                } else {
                    flags[at] = bytes.get() != 0;
                }
            }
        };
    }

    /** A native tensor of a string, or of arrays of them. */
    static long encodeStrings(Object value) {
        List<byte[]> encoded = new ArrayList<>();
        rows(value, row -> {
            for (String text : (String[]) row) {
                if (text == null) {
                    throw new IllegalArgumentException("string " + encoded.size() + " is null");
                }
                encoded.add(text.getBytes(StandardCharsets.UTF_8));
            }
        });
        return Native.encodeStrings(encoded.toArray(byte[][]::new), shapeOf(value));
    }

    /** A native tensor of strings that are the innermost arrays of bytes, which may differ in length. */
    static long encodeByteStrings(Object value) {
        long[] shape = shapeOf(value);
        shape = Arrays.copyOf(shape, shape.length - 1);
        List<byte[]> strings = new ArrayList<>();
        if (value instanceof byte[] single) {
            strings.add(single);
        } else {
            rows(value, shape, 0, row -> strings.addAll(Arrays.asList((byte[][]) row)));
        }
        if (strings.contains(null)) {
            throw new IllegalArgumentException("string " + strings.indexOf(null) + " is null");
        }
        return Native.encodeStrings(strings.toArray(byte[][]::new), shape);
    }

    /** Copies strings into arrays of their count. */
    static void readStrings(String[] source, Object value) {
        Iterator<String> next = Arrays.asList(source).iterator();
        rows(value, row -> Arrays.setAll((String[]) row, at -> next.next()));
    }
}
