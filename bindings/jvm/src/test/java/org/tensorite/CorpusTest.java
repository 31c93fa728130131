package org.tensorite;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Real models give the same bits through the interpreter as through the command.
 *
 * <p>The property {@code tensorite.cases} names a file with a line for each model: a label, the model, and the command's
 * input arguments. {@code tensorite.command} is the command.
 */
@EnabledIfSystemProperty(named = "tensorite.cases", matches = ".+")
class CorpusTest {
    static Stream<String> cases() throws IOException {
        return Files.readAllLines(Path.of(System.getProperty("tensorite.cases"))).stream().filter(line -> line.contains("/"));
    }

    @ParameterizedTest
    @MethodSource("cases")
    void outputsAreTheCommands(String line, @TempDir Path folder) throws IOException, InterruptedException {
        List<String> words = List.of(line.split(" "));
        Path archive = folder.resolve("outputs.npz");
        List<String> command = new ArrayList<>(List.of(System.getProperty("tensorite.command"), "run"));
        command.addAll(words.subList(1, words.size()));
        command.addAll(List.of("--threads", "1", "--output", archive.toString()));
        Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
        String said = new String(process.getInputStream().readAllBytes());
        assertEquals(0, process.waitFor(), words.get(0) + ": " + said);

        try (Interpreter interpreter = new Interpreter(Path.of(words.get(1)), new Interpreter.Options().setNumThreads(1));
                ZipFile zip = new ZipFile(archive.toFile())) {
            Object[] inputs = new Object[interpreter.getInputTensorCount()];
            for (int at = 0; at < inputs.length; at++) {
                String[] named = words.get(2 + at).split("=", 2);
                int position = named.length == 2 ? interpreter.getInputIndex(named[0]) : at;
                inputs[position] = Tensor.load(Path.of(named[named.length - 1])).toArray();
            }
            List<Tensor> expected = new ArrayList<>();
            Map<Integer, Object> outputs = new HashMap<>();
            for (ZipEntry entry : zip.stream().toList()) {
                Tensor output = Tensor.load(archive, entry.getName().replaceFirst("\\.npy$", ""));
                outputs.put(expected.size(), DataBuffer.allocate(output.dataType(), output.length()));
                expected.add(output);
            }
            interpreter.runForMultipleInputsOutputs(inputs, outputs);
            assertEquals(expected.size(), interpreter.getOutputTensorCount());
            for (int at = 0; at < expected.size(); at++) {
                String label = words.get(0) + ", output " + at;
                assertEquals(expected.get(at).dataType(), interpreter.getOutputTensor(at).dataType(), label);
                assertArrayEquals(expected.get(at).shape(), interpreter.getOutputTensor(at).shape(), label);
                assertEquals(expected.get(at).asReadOnlyBuffer(), ((DataBuffer) outputs.get(at)).asNio(), label);
            }
        }
    }
}
