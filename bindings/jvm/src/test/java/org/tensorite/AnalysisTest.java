package org.tensorite;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Each op for analysis, once, with an answer that can be checked by eye. Python's tests hold them to NumPy. */
class AnalysisTest {
    private static Map.Entry<String, Runnable> gives(String op, Tensor result, double... expected) {
        return Map.entry(op, () -> assertArrayEquals(expected, result.buffer().asDouble(), 1e-12, op));
    }

    @Test
    void everyOpIsThere() {
        Tensor x = Tensor.of(new double[][] {{4, 2}, {2, 10}});
        Tensor b = Tensor.of(new double[] {8, 22});
        Tensor[] plu = x.lu();
        Tensor[] qr = x.qr();
        Tensor[] svd = x.svd();
        double[] values = {7 - Math.sqrt(13), 7 + Math.sqrt(13)};
        var checks = List.of(
                gives("var", x.var(1, false, 1), 2, 32), gives("std", x.std(0), 1, 4), gives("median", x.median(), 3),
                gives("quantile", x.quantile(0.25, 1), 2.5, 4), gives("sort", x.sort(), 2, 4, 2, 10),
                gives("argsort", x.argsort(0, true), 0, 1, 1, 0), gives("nonzero", x.less(3).nonzero(), 0, 1, 1, 0),
                gives("booleanMask", x.booleanMask(x.greater(3)), 4, 10), gives("diagonal", x.diagonal(), 4, 10),
                gives("diag", b.diag(), 8, 0, 0, 22), gives("trace", x.trace(), 14), gives("solve", x.solve(b), 1, 2),
                gives("lstsq", x.lstsq(b), 1, 2), gives("inverse", x.inverse().mul(36), 10, -2, -2, 4),
                gives("pinv", x.pinv().dot(b), 1, 2), gives("det", x.det(), 36), gives("cholesky", x.cholesky(), 2, 0, 1, 3),
                gives("lu", plu[2], 4, 2, 0, 9), gives("qr", qr[0].matMul(qr[1]), 4, 2, 2, 10),
                gives("svd", svd[0].mul(svd[1]).matMul(svd[2]), 4, 2, 2, 10),
                gives("singularValues", x.singularValues().reverse(), values), gives("eigh", x.eigh()[0], values));
        checks.forEach(check -> check.getValue().run());
        Stream<String> all = Stream.of(Native.opNames()).dropWhile(name -> !name.equals(OpsTest.FIRST_OF_ANALYSIS));
        assertEquals(Set.copyOf(all.toList()), Set.copyOf(checks.stream().map(Map.Entry::getKey).toList()));
    }

    @Test
    void aSingularMatrixIsAnError() {
        var failure = assertThrows(IllegalArgumentException.class, Tensor.ones(DataType.FLOAT32, 2, 2)::inverse);
        assertEquals("inverse: the matrix is singular to working precision", failure.getMessage());
    }
}
