package org.tensorite;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.LongStream;

/** The arguments of one op as words (for each a tag, a count and a body), with their tensors held until it closes. */
final class Arguments implements AutoCloseable {
    private final List<Tensor.Loan> loans = new ArrayList<>(2);
    private long[] words = new long[12];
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
        return Arrays.copyOf(words, size);
    }

    private void add(Object argument) {
        if (argument == null) {
            append('-');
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
    }

    private void append(char tag, long... body) {
        int end = size + 2 + body.length;
        if (end > words.length) {
            words = Arrays.copyOf(words, 2 * end);
        }
        words[size] = tag;
        words[size + 1] = body.length;
        System.arraycopy(body, 0, words, size + 2, body.length);
        size = end;
    }

    @Override
    public void close() {
        loans.forEach(Tensor.Loan::close);
    }
}
