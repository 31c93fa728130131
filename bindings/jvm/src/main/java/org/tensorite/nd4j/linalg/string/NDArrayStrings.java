package org.tensorite.nd4j.linalg.string;

import java.text.DecimalFormat;
import java.text.DecimalFormatSymbols;
import java.util.Locale;
import org.tensorite.nd4j.linalg.api.buffer.DataType;
import org.tensorite.nd4j.linalg.api.ndarray.INDArray;

/**
 * Prints arrays as ND4J does. A negative precision leaves off the zeros at the end of each number.
 *
 * <pre>{@code
 * new NDArrayStrings(2).format(Nd4j.create(new double[] {0.5, 1234}));   // [    0.50,  1.23e3]
 * }</pre>
 */
public final class NDArrayStrings {
    /** How many slices a shortened axis shows at each end. */
    private static final int EDGE = 3;
    private static volatile long maxPrintElements = 1000;

    private final String separator;
    private final long most;
    private final int digits;
    private final DecimalFormat plain;
    private final DecimalFormat scientific;

    private NDArrayStrings(String separator, long most, int precision) {
        this.separator = separator;
        this.most = most;
        this.digits = Math.abs(precision);
        DecimalFormatSymbols symbols = DecimalFormatSymbols.getInstance(Locale.US);
        this.plain = new DecimalFormat("0." + (precision < 0 ? "#" : "0").repeat(digits), symbols);
        symbols.setExponentSeparator("e");
        this.scientific = new DecimalFormat("0." + "#".repeat(digits) + "E0", symbols);
    }

    public NDArrayStrings() { this(4); }
    public NDArrayStrings(int precision) { this(",", precision); }
    public NDArrayStrings(String separator) { this(separator, 4); }
    public NDArrayStrings(String separator, int precision) { this(separator, maxPrintElements, precision); }
    public NDArrayStrings(long maxElements) { this(maxElements, 4); }
    public NDArrayStrings(long maxElements, int precision) { this(maxElements, false, precision); }
    public NDArrayStrings(long maxElements, boolean forceSummarize, int precision) { this(",", forceSummarize ? 0 : maxElements, precision); }

    /** {@return the most elements that {@code toString} prints in full} */
    public static long getMaxPrintElements() { return maxPrintElements; }
    public static void setMaxPrintElements(long most) { maxPrintElements = most; }

    public String format(INDArray array) { return format(array, true); }

    /** {@return the text, which is shortened if {@code summarize} and the array is long} */
    public String format(INDArray array, boolean summarize) {
        StringBuilder text = new StringBuilder();
        append(text, array, 1, summarize && array.length() > most);
        return text.toString();
    }

    private void append(StringBuilder text, INDArray array, int depth, boolean shortened) {
        int rank = array.rank();
        if (array.length() <= 1) {
            text.append(array.isEmpty() ? "[]" : "[".repeat(rank) + number(array, 0) + "]".repeat(rank));
            return;
        }
        String between = rank == 1 ? separator
                : (separator.strip().equals(",") ? ", \n" : " \n") + "\n".repeat(rank - 2) + " ".repeat(depth);
        long size = array.size(0);
        text.append('[');
        for (long at = 0; at < size; at++) {
            if (shortened && at == EDGE && size > 2 * EDGE) {
                text.append(rank == 1 ? "  ..." : " ..." + between);
                at = size - EDGE;
            }
            if (rank == 1) {
                String number = number(array, at);
                text.append(" ".repeat(Math.max(0, Math.max(7, digits + 6) - number.length()))).append(number);
            } else {
                append(text, array.slice(at), depth + 1, shortened);
            }
            text.append(at == size - 1 ? "]" : between);
        }
    }

    private String number(INDArray array, long index) {
        if (!array.isR()) {
            long whole = array.getLong(index);
            return array.isB() ? String.valueOf(whole != 0) : array.dataType() == DataType.UINT64 ? Long.toUnsignedString(whole) : Long.toString(whole);
        }
        double real = array.getDouble(index);
        double limit = Math.pow(10, digits);
        return real == 0 ? "0" : (Math.abs(real) < 1 / limit || Math.abs(real) >= limit ? scientific : plain).format(real);
    }
}
