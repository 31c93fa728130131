package org.tensorite.bench;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.options.ChainedOptionsBuilder;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;

/**
 * Prints a table of the benchmarks. Arguments: {@code casts}; {@code arrays} and a pattern for the lines to run; or
 * {@code models}, the command, and a file in which each line is a label, a model and its input.
 *
 * <p>A machine's speed drifts, so the contenders take short turns. JMH therefore runs in this JVM, without forks.
 */
public final class Report {
    private static final List<String> CASTS = List.of(
            "FLOAT INT", "INT FLOAT", "DOUBLE FLOAT", "LONG INT", "UBYTE FLOAT", "FLOAT UBYTE", "FLOAT HALF", "HALF FLOAT");
    private static final int[] LENGTHS = {10_000, 4_000_000};
    private static final int ROUNDS = 9;
    private static final List<String> ELEMENTWISE_AND_REDUCTIONS = List.of(
            "add", "addi", "mul number", "addRowVector", "gt", "exp", "log", "tanh", "sigmoid", "sqrt", "sin", "pow", "dup",
            "sum", "sum(0)", "sum(1)", "mean(1)", "max", "max(0)", "std(0)", "norm2", "argMax(1)", "transposed add",
            "transposed addi", "transposed mul number", "transposed dup", "transposed sum", "transposed sum(0)");

    private Report() {}

    public static void main(String[] arguments) throws Exception {
        Locale.setDefault(Locale.ROOT);
        if (arguments[0].equals("casts")) {
            casts();
        } else if (arguments[0].equals("arrays")) {
            arrays(Pattern.compile(arguments[1]));
        } else {
            models(arguments[1], Files.readAllLines(Path.of(arguments[2])));
        }
    }

    private static void casts() throws Exception {
        System.out.printf("%-16s %9s %13s %10s %9s%n", "castTo", "elements", "Tensorite us", "ND4J us", "speed-up");
        for (int length : LENGTHS) {
            for (String types : CASTS) {
                Map<String, String> parameters = Map.of("types", types, "length", String.valueOf(length));
                double[] micros = race(ROUNDS, List.of(
                        jmh("CastBenchmark.tensorite", parameters, 24), jmh("CastBenchmark.nd4j", parameters, 24)));
                System.out.printf("%-16s %9d %13.1f %10.1f %9.2f%n",
                        types.replace(" ", " to "), length, micros[0], micros[1], micros[1] / micros[0]);
            }
        }
    }

    private static void arrays(Pattern wanted) throws Exception {
        System.out.printf("%-36s %13s %12s %9s%n", "side, type and call", "Tensorite us", "ND4J us", "speed-up");
        arrays(wanted, 1000, List.of("getDouble", "putScalar"));
        arrays(wanted, 4, ELEMENTWISE_AND_REDUCTIONS);
        arrays(wanted, 4, List.of("getRow", "mmul", "mmul vector", "inverse"));
        arrays(wanted, 1000, ELEMENTWISE_AND_REDUCTIONS);
        arrays(wanted, 1024, List.of("mmul", "mmul vector", "transposed mmul vector"));
        arrays(wanted, 512, List.of("inverse"));
    }

    /** Means, so that the collector's work counts. */
    private static void arrays(Pattern wanted, int side, List<String> calls) throws Exception {
        for (String call : calls) {
            for (String type : List.of("FLOAT", "DOUBLE")) {
                String label = side + " " + type + " " + call;
                if (wanted.matcher(label).find()) {
                    Map<String, String> parameters = Map.of("op", call, "type", type, "side", String.valueOf(side));
                    double[] micros = race(3, List.of(
                            jmh("bench.ArrayBenchmark.run", parameters, 200, Mode.AverageTime),
                            jmh("bench.Nd4jArrayBenchmark.run", parameters, 200, Mode.AverageTime)));
                    System.out.printf("%-36s %13.2f %12.2f %9.2f%n", label, micros[0], micros[1], micros[1] / micros[0]);
                }
            }
        }
    }

    private static void models(String command, List<String> cases) throws Exception {
        System.out.printf("%-26s %10s %15s %12s %17s%n",
                "model", "command us", "invoke/command", "run/command", "bytedeco/invoke");
        for (String line : cases) {
            String[] words = line.split(" ");
            Map<String, String> parameters = Map.of("model", words[1], "input", words[2]);
            double[] micros = race(ROUNDS, List.of(
                    () -> commandMicros(command, "bench", words[1], words[2], "--threads", "1", "--seconds", "0.06", "--json"),
                    jmh("ModelBenchmark.invoke", parameters, 60),
                    jmh("ModelBenchmark.run", parameters, 60),
                    jmh("ModelBenchmark.bytedeco", parameters, 60)));
            System.out.printf("%-26s %10.1f %15.2f %12.2f %17.2f%n",
                    words[0], micros[0], micros[1] / micros[0], micros[2] / micros[0], micros[3] / micros[1]);
        }
    }

    /** Each contender's time in its best round, which other work on the machine disturbed least. */
    private static double[] race(int rounds, List<Callable<Double>> contenders) throws Exception {
        double[] best = new double[contenders.size()];
        Arrays.fill(best, Double.POSITIVE_INFINITY);
        for (int round = 0; round < rounds; round++) {
            for (int at = 0; at < best.length; at++) {
                best[at] = Math.min(best[at], contenders.get(at).call());
                // A call that takes seconds needs no second round.
                rounds = best[at] > 2e6 ? 0 : rounds;
            }
        }
        return best;
    }

    private static Callable<Double> jmh(String benchmark, Map<String, String> parameters, int millis) {
        return jmh(benchmark, parameters, millis, Mode.SampleTime);
    }

    /** One turn of a benchmark, which gives the median sample in microseconds. */
    private static Callable<Double> jmh(String benchmark, Map<String, String> parameters, int millis, Mode mode) {
        ChainedOptionsBuilder options = new OptionsBuilder()
                .include(benchmark + "$")
                .mode(mode)
                .timeUnit(TimeUnit.MICROSECONDS)
                .forks(0)
                .warmupIterations(1)
                .warmupTime(TimeValue.milliseconds(millis / 2))
                .measurementIterations(1)
                .measurementTime(TimeValue.milliseconds(millis))
                .shouldFailOnError(true)
                .verbosity(VerboseMode.SILENT);
        parameters.forEach(options::param);
        return () -> new Runner(options.build()).runSingle().getPrimaryResult().getStatistics().getPercentile(50);
    }

    private static double commandMicros(String... command) throws IOException {
        Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
        String said = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        Matcher median = Pattern.compile("\"median_ms\": *([0-9.e+-]+)").matcher(said);
        if (!median.find()) {
            throw new IOException("the command gave no time: " + said);
        }
        return Double.parseDouble(median.group(1)) * 1000;
    }
}
