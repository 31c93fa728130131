package org.tensorite;

import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.LongStream;

/** The arguments of one op as words (for each a tag, a count and a body), with their tensors held until it closes. */
final class Arguments implements AutoCloseable {
    private final List<Tensor.Loan> loans = new ArrayList<>(2);
    /** What keeps the memory of each strided array valid. */
    private final List<Object> owners = new ArrayList<>(2);
    private long[] words = new long[24];
    private int size;

    long handleOf(Tensor tensor) {
        Tensor.Loan loan = tensor.lend();
        loans.add(loan);
        return loan.handle();
    }

    long[] encode(Object[] arguments) {
        for (Object argument : arguments) {
            add(argument);
        }
        return words();
    }

    long[] words() {
        return Arrays.copyOf(words, size);
    }

    /** For each strided array in turn, the bytes that hold it, or null if it is in native memory. */
    byte[][] heaps() {
        byte[][] heaps = new byte[owners.size()][];
        Arrays.setAll(heaps, at -> owners.get(at) instanceof byte[] heap ? heap : null);
        return heaps;
    }

    Arguments add(Object argument) {
        if (argument == null) {
            append('-');
        } else if (argument instanceof StridedArray array) {
            owners.add(array.storage.owner());
            reserve(array.encodedLength());
            size = array.encode(words, size);
        } else if (argument instanceof Tensor tensor) {
            append('t', handleOf(tensor));
        } else if (argument instanceof Tensor[] tensors) {
            append('T', Arrays.stream(tensors).mapToLong(this::handleOf).toArray());
        } else if (argument instanceof Boolean flag) {
            append('b', flag ? 1 : 0);
        } else if (argument instanceof Double || argument instanceof Float) {
            append('f', Double.doubleToRawLongBits(((Number) argument).doubleValue()));
        } else if (argument instanceof Long || argument instanceof Integer) {
            append('i', ((Number) argument).longValue());
        } else if (argument instanceof int[] ints) {
            append('I', Layout.widen(ints));
        } else if (argument instanceof long[] longs) {
            append('I', longs);
        } else if (argument instanceof int[][] pairs) {
            append('I', Arrays.stream(pairs).flatMapToLong(pair -> LongStream.of(Layout.widen(pair))).toArray());
        } else if (argument instanceof String text) {
            append('s', text.codePoints().asLongStream().toArray());
        } else if (argument instanceof Enum<?> choice) {
            add(choice.name().toLowerCase(Locale.ROOT));
        } else {
            throw new IllegalArgumentException("an op takes no " + argument.getClass().getSimpleName());
        }
        return this;
    }

    private void reserve(int count) {
        if (size + count > words.length) {
            words = Arrays.copyOf(words, 2 * (size + count));
        }
    }

    private void append(char tag, long... body) {
        reserve(2 + body.length);
        words[size] = tag;
        words[size + 1] = body.length;
        System.arraycopy(body, 0, words, size + 2, body.length);
        size += 2 + body.length;
    }

    @Override
    public void close() {
        loans.forEach(Tensor.Loan::close);
        Reference.reachabilityFence(owners);
    }
}
