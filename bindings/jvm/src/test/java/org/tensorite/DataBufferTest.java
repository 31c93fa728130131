package org.tensorite;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.tensorite.Fixtures.assertRefused;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.ReadOnlyBufferException;
import java.util.Arrays;
import java.util.Map;
import java.util.Random;
import java.util.function.DoubleToLongFunction;
import java.util.stream.DoubleStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class DataBufferTest {
    private static final double[] AWKWARD = {
        0, -0.9, 2.5, 300.7, -1, -129, 70000.2, 16777217, 3e9, -3e9, 2147483648.0, 1e19, -1e19,
        Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY
    };

    @Test
    void realsBecomeIntegersAsInJava() {
        // Long enough to be cut into chunks and shared among threads.
        double[] values = DoubleStream.concat(Arrays.stream(AWKWARD), new Random(1).doubles(150_001, -1e5, 1e5)).toArray();
        Map<DataType, DoubleToLongFunction> casts = Map.of(
                DataType.INT8, value -> (byte) value,
                DataType.INT16, value -> (short) value,
                DataType.INT32, value -> (int) value,
                DataType.INT64, value -> (long) value,
                DataType.UINT8, value -> Byte.toUnsignedLong((byte) value),
                DataType.UINT16, value -> (char) value,
                DataType.UINT32, value -> (long) value & 0xFFFFFFFFL,
                DataType.UINT4, value -> (int) value & 15,
                DataType.BOOL, value -> value != 0 ? 1 : 0);
        casts.forEach((type, cast) -> {
            try (DataBuffer buffer = DataBuffer.copyOf(type, values)) {
                assertArrayEquals(Arrays.stream(values).mapToLong(cast).toArray(), buffer.asLong(), type.name());
            }
        });
    }

    @ParameterizedTest
    @EnumSource(names = "STRING", mode = EnumSource.Mode.EXCLUDE)
    void singleElementsAgreeWithBulkConversion(DataType type) {
        long[] longs = {0, -1, 300, 16777217, Long.MIN_VALUE, Long.MAX_VALUE, 4294967295L, (1L << 53) + (1L << 29) + 1};
        DataBuffer reals = DataBuffer.copyOf(type, AWKWARD);
        DataBuffer integers = reals.create(longs);
        DataBuffer singleReals = reals.create(AWKWARD.length);
        DataBuffer singleIntegers = reals.create(longs.length);
        for (int at = 0; at < AWKWARD.length; at++) {
            singleReals.put(at, AWKWARD[at]);
            singleIntegers.put(at / 2, longs[at / 2]);
        }
        assertEquals(reals.asNio(), singleReals.asNio());
        assertEquals(integers.asNio(), singleIntegers.asNio());
        for (DataBuffer buffer : new DataBuffer[] {reals, integers}) {
            for (int at = 0; at < buffer.length(); at++) {
                assertEquals(buffer.asInt()[at], buffer.getInt(at));
                assertEquals(buffer.asLong()[at], buffer.getLong(at));
                assertEquals(buffer.asFloat()[at], buffer.getFloat(at));
                assertEquals(buffer.asDouble()[at], buffer.getDouble(at));
            }
        }
        assertSame(reals.getClass(), integers.getClass());
        assertEquals(type, integers.dup().dataType());
    }

    @Test
    void wideIntegersStayExact() {
        long[] unsigned = {2147483647L, 2147483648L, 4294967295L};
        DataBuffer buffer = new UInt32Buffer(unsigned);
        assertArrayEquals(unsigned, buffer.asLong());
        assertEquals(2147483647L, buffer.getLong(0));
        assertEquals(4294967295L, buffer.getLong(2));
        long[] wide = {Long.MAX_VALUE - 1, (1L << 53) + 1};
        assertArrayEquals(wide, new LongBuffer(wide).castTo(DataType.UINT64).dup().asLong());
        assertEquals(0x1p64, new UInt64Buffer(new long[] {-1}).getDouble(0));
    }

    @Test
    void anArrayIsSharedOnlyOnRequest() {
        int[] array = {1, 2, 3, 4};
        DataBuffer shared = new IntBuffer(array, false);
        DataBuffer copied = shared.create(array, true);
        array[0] = 10;
        shared.view(1, 3).put(0, 20.9);
        shared.view(2, 2).asNioInt().put(0, 30);
        shared.view(3, 1).assign(new FloatBuffer(new float[] {40}));
        assertArrayEquals(new int[] {10, 20, 30, 40}, array);
        assertArrayEquals(array, shared.asInt());
        assertArrayEquals(new int[] {1, 2, 3, 4}, copied.asInt());
        assertEquals(1.5f, new HalfBuffer(new short[] {0x3E00}, false).getFloat(0));
        assertRefused(IllegalArgumentException.class, "INT32 is not stored as float[]", () -> shared.create(new float[1], false));
    }

    @Test
    void byteBuffersKeepTheirOrderAndPosition() {
        for (ByteOrder order : new ByteOrder[] {ByteOrder.BIG_ENDIAN, ByteOrder.LITTLE_ENDIAN}) {
            for (ByteBuffer bytes : new ByteBuffer[] {ByteBuffer.allocate(13), ByteBuffer.allocateDirect(13)}) {
                bytes.order(order).put((byte) 0).putInt(1).putInt(-2).putInt(3).position(1);
                DataBuffer buffer = new IntBuffer(bytes, 3);
                assertArrayEquals(new float[] {1, -2, 3}, buffer.asFloat());
                assertEquals(-2, buffer.getInt(1));
                assertEquals(-2, buffer.asNioInt().get(1));
                buffer.put(0, 7);
                buffer.put(1, new double[] {8, 9}, 0, 2);
                assertEquals(bytes.isDirect() ? 7 : 1, bytes.getInt(1));
                assertEquals(bytes.isDirect() ? 9 : 3, bytes.getInt(9));
                assertEquals(order, bytes.order());
                assertEquals(1, bytes.position());
                assertRefused(IllegalArgumentException.class, "take 16 bytes, but 12 remain", () -> buffer.create(bytes, 4));
            }
        }
    }

    @Test
    void readOnlyMemoryIsNeverWritten() {
        DataBuffer buffer = new FloatBuffer(ByteBuffer.allocateDirect(8).asReadOnlyBuffer(), 2);
        assertThrows(ReadOnlyBufferException.class, () -> buffer.put(0, 1));
        assertThrows(ReadOnlyBufferException.class, () -> buffer.assign(buffer.dup()));
        assertThrows(ReadOnlyBufferException.class, () -> buffer.put(0, new int[2], 0, 2));
        assertTrue(buffer.asNio().isReadOnly());
    }

    @Test
    void rangesAreChecked() {
        DataBuffer buffer = new IntBuffer(new int[] {1, 2, 3, 4});
        assertThrows(IndexOutOfBoundsException.class, () -> buffer.getInt(4));
        assertThrows(IndexOutOfBoundsException.class, () -> buffer.put(-1, 0));
        assertThrows(IndexOutOfBoundsException.class, () -> buffer.view(2, Long.MAX_VALUE));
        assertThrows(IndexOutOfBoundsException.class, () -> buffer.get(0, new int[3], 0, 4));
        assertRefused(IllegalArgumentException.class, "cannot be -1", () -> new IntBuffer(-1));
        assertRefused(IllegalArgumentException.class, "cannot allocate", () -> new DoubleBuffer(1L << 58));
        assertRefused(IllegalArgumentException.class, "whole byte", () -> DataBuffer.allocate(DataType.INT4, 8).view(1, 2));
        buffer.view(1, 3).assign(buffer.view(0, 3));
        assertArrayEquals(new int[] {1, 1, 2, 3}, buffer.asInt());
    }

    @Test
    void buffersMayPassTwoGigabytes() {
        long length = (1L << 31) + 8;
        try (DataBuffer buffer = new Int16Buffer(length)) {
            buffer.put(length - 1, 77);
            buffer.put((1L << 29) - 1, new int[] {5, 6}, 0, 2);
            assertEquals(length, buffer.length());
            assertArrayEquals(new int[] {0, 77}, buffer.view(length - 2, 2).asInt());
            assertEquals(6, buffer.getInt(1L << 29));
            assertRefused(UnsupportedOperationException.class, "take a view", buffer::asNio);
            assertRefused(UnsupportedOperationException.class, "take a view", buffer::asInt);
        }
    }

    @Test
    void stringsAreNotNumbers() {
        Utf8Buffer strings = new Utf8Buffer("", "na\u00efve \ud83d\ude00", "a\0b");
        assertArrayEquals(new String[] {"", "na\u00efve \ud83d\ude00", "a\0b"}, ((Utf8Buffer) strings.dup()).asString());
        assertEquals("", new Utf8Buffer(2).getString(1));
        assertRefused(UnsupportedOperationException.class, "strings", () -> strings.getInt(0));
        assertRefused(UnsupportedOperationException.class, "strings", () -> strings.create(new int[1]));
        assertRefused(IllegalArgumentException.class, "string 1 is null", () -> new Utf8Buffer("a", null));
        assertEquals("a\0b", ((Utf8Buffer) strings.castTo(DataType.STRING)).getString(2));
        assertTrue(strings.asNio().isReadOnly());
        assertThrows(ReadOnlyBufferException.class, () -> Tensor.of(strings).data().raw().put((byte) 9));
    }

    @Test
    void closingEndsViewsButNotNioBuffers() {
        DataBuffer buffer = new IntBuffer(1 << 20);
        buffer.put(5, 42);
        DataBuffer view = buffer.view(4, 4);
        java.nio.IntBuffer nio = buffer.asNio().slice().order(buffer.order()).asIntBuffer();
        buffer.view(0, 1).close();
        assertFalse(buffer.wasClosed());
        buffer.close();
        buffer.close();
        assertThrows(IllegalStateException.class, () -> buffer.getInt(0));
        assertThrows(IllegalStateException.class, view::asInt);
        assertThrows(IllegalStateException.class, buffer::asNio);
        for (int round = 0; round < 3; round++) {
            System.gc();
            new IntBuffer(new int[1 << 20]).close();
            assertEquals(42, nio.get(5));
        }
    }

    @Test
    void streamsReportWhatWentWrong() throws IOException {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        new IntBuffer(new int[] {1, 2}).write(out);
        new HalfBuffer(new int[] {3}).write(out);
        byte[] bytes = out.toByteArray();
        ByteArrayInputStream in = new ByteArrayInputStream(bytes);
        assertEquals("INT32[1, 2]", DataBuffer.read(in).toString());
        assertEquals("FLOAT16[3.0]", DataBuffer.read(in).toString());
        assertRefused(IOException.class, "ends too soon", () -> DataBuffer.read(new ByteArrayInputStream(bytes, 0, 110)));
        assertRefused(IOException.class, "not an array", () -> DataBuffer.read(new ByteArrayInputStream(bytes, 3, 90)));
        OutputStream closed = OutputStream.nullOutputStream();
        closed.close();
        assertRefused(IOException.class, "Stream closed", () -> new IntBuffer(100_000).write(closed));
    }
}
