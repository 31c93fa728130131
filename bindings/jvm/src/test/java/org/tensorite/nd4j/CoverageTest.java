package org.tensorite.nd4j;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The methods that public programs call, of which the corpus has a table, against those that we have. */
class CoverageTest {
    private static final Path TABLE = Path.of("../../../shared/nd4j-methods.tsv");
    private static final Map<String, String> PACKAGES = Map.of(
            "INDArray", "api.ndarray", "Nd4j", "factory", "NDArrayIndex", "indexing", "BooleanIndexing", "indexing",
            "Conditions", "indexing.conditions", "Transforms", "ops.transforms", "DataBuffer", "api.buffer");
    private static final Map<String, String> LACKING = Map.of(
            "Nd4j.getExecutioner", "the executioner and its op classes are out of scope",
            "Nd4j.exec", "it takes an op class",
            "Nd4j.getAffinityManager", "it places arrays on CUDA devices",
            "Nd4j.getNDArrayFactory", "it is the seam of ND4J's back ends; Nd4j has its methods",
            "INDArray.getString", "no array holds strings",
            "INDArray.markAsCompressed", "no array is compressed",
            "INDArray.linearView", "ND4J 1.0.0-M2.1 lacks it too",
            "BooleanIndexing.applyWhere", "ND4J 1.0.0-M2.1 lacks it too");

    @Test
    void whatWeLackHasAReasonAndIsUnderOneCallInTwenty() throws IOException {
        assumeTrue(Files.exists(TABLE), "the corpus is not there");
        Set<String> lacking = new TreeSet<>();
        int all = 0;
        int missed = 0;
        for (String[] row : Files.readAllLines(TABLE).stream().skip(1).map(line -> line.split("\t")).toList()) {
            String[] names = row[0].split("\\.");
            Class<?> ours = (Class<?>) Twin.type(PACKAGES.get(names[0]) + "." + names[0]).ours();
            all += Integer.parseInt(row[2]);
            if (Stream.of(ours.getMethods()).noneMatch(method -> method.getName().equals(names[1]))) {
                lacking.add(row[0]);
                missed += Integer.parseInt(row[2]);
            }
        }
        System.out.printf("we lack %d methods, with %d of %d calls: %s%n", lacking.size(), missed, all, lacking);
        assertEquals(LACKING.keySet(), lacking);
        assertTrue(20 * missed < all);
    }
}
