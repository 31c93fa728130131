package org.tensorite;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.tensorite.Fixtures.assertRefused;

import com.google.gson.JsonParser;
import java.io.IOException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The values that each op's methods give, against the recorded answers of TF.js and NumPy. */
class OpsTest {
    private static final Object MISFIT = new Object();
    private static final List<RecordedCall> CALLS = new ArrayList<>();
    /** The defaults of each op's last parameters, from TF.js's manual. */
    private static final Map<String, List<?>> DEFAULTS = new HashMap<>();

    private static void defaults(String names, String json) {
        for (String name : names.split(" ")) {
            DEFAULTS.put(name, (List<?>) RecordedCall.value(JsonParser.parseString(json), List.of()));
        }
    }

    private static void byHand(String method, Object result, Object... arguments) {
        CALLS.add(new RecordedCall(method, List.of(arguments), List.of(Tensor.of(result))));
    }

    @BeforeAll
    static void load() throws IOException {
        CALLS.addAll(RecordedCall.load("tfjs"));
        CALLS.addAll(RecordedCall.load("numpy"));
        // TF.js does not chain these ops, or the records leave these arguments out.
        Tensor square = Tensor.of(new float[][] {{1, 2}, {3, 4}});
        Tensor complex = Tensor.zeros(DataType.COMPLEX64, 1);
        complex.data().c64().put(0, 3, 4);
        byHand("real", new float[] {3}, complex);
        byHand("imag", new float[] {4}, complex);
        byHand("gelu", new float[] {-0.15865525f, 1.9544997f}, Tensor.of(new float[] {-1, 2}), false);
        byHand("gelu", new float[] {-0.15880801f, 1.9545977f}, Tensor.of(new float[] {-1, 2}), true);
        byHand("gatherND", new float[] {3}, square, Tensor.of(new int[][] {{1, 0}}));
        byHand("spaceToDepth", new float[][][][] {{{{1, 2, 3, 4}}}}, square.reshape(1, 2, 2, 1), 2L);
        byHand("dequantize", new float[] {1.5f, -1}, Tensor.of(new float[] {1.4f, -1.1f})
                .quantize(DataType.INT8, new Tensor.QuantizationParams(0.5f, 3)));
        byHand("where", new float[][] {{1, 7}, {3, 7}}, square, Tensor.of(new boolean[] {true, false}), 7L);
        byHand("oneHot", new int[][] {{-1, 5}}, Tensor.of(new int[] {1}), 2L, 5L, -1L);
        byHand("oneHot", new float[][] {{-1, 0.5f}}, Tensor.of(new int[] {1}), 2L, 0.5, -1L);
        byHand("concat", new float[][] {{1, 2}, {3, 4}, {1, 2}, {3, 4}}, square, List.of(square), 0L);
        byHand("gather", new float[][] {{3, 4}}, square, Tensor.of(new int[] {1}), 0L, 0L);
        byHand("cast", new byte[] {127}, Tensor.of(new int[] {300}), "int8", "saturate");
        defaults("all any euclideanNorm logSumExp max mean min prod sum", "[null, false]");
        defaults("argMax argMin concat stack expandDims split unique unstack step pad", "[0]");
        defaults("reverse squeeze transpose slice", "[null]");
        defaults("softmax logSoftmax", "[-1]");
        defaults("cumprod cumsum", "[0, false, false]");
        defaults("matMul resizeBilinear resizeNearestNeighbor", "[false, false]");
        defaults("avgPool maxPool conv2dTranspose", "[1, 'valid']");
        defaults("conv1d conv2d depthwiseConv2d separableConv2d dilation2d", "[1, 'valid', 1]");
        defaults("pool", "['valid', 1, 1]");
        defaults("norm", "[2, null, false]");
        defaults("gelu", "[false]");
        defaults("leakyRelu", "[0.2]");
        defaults("cast", "['default']");
        defaults("topk", "[1, true]");
        defaults("gather", "[0, 0]");
        defaults("oneHot", "[1, 0]");
        defaults("stridedSlice", "[null, 0, 0, 0, 0, 0]");
        defaults("batchNorm", "[null, null, 0.001]");
        defaults("localResponseNormalization", "[5, 1, 1, 0.5]");
    }

    /** From this one on, the ops are not TF.js's. {@code AnalysisTest} has those. */
    static final String FIRST_OF_ANALYSIS = "var";

    static Stream<String> names() {
        return Stream.of(Native.opNames()).takeWhile(name -> !name.equals(FIRST_OF_ANALYSIS));
    }

    private static List<Method> overloads(String name) {
        return Arrays.stream(Tensor.class.getMethods()).filter(method -> method.getName().equals(name)).toList();
    }

    /** A record's arguments after the receiver. Methods take no data format. */
    private static List<?> argumentsOf(RecordedCall call) {
        return call.arguments().stream().skip(1).filter(it -> !"NHWC".equals(it) && !"NWC".equals(it)).toList();
    }

    private static List<RecordedCall> callsOf(String name) {
        return CALLS.stream().filter(call -> call.method().equals(name)).toList();
    }

    @ParameterizedTest
    @MethodSource("names")
    void everyOverloadThatFitsARecordGivesItsValues(String name) {
        assertFalse(callsOf(name).isEmpty(), "no record");
        for (RecordedCall call : callsOf(name)) {
            List<Tensor[]> outcomes = outcomes(name, (Tensor) call.arguments().get(0), argumentsOf(call));
            assertFalse(outcomes.isEmpty(), "no overload takes " + call);
            outcomes.forEach(results -> assertClose(call.results(), results, call.toString()));
        }
    }

    @Test
    void everyShorterOverloadTakesTheDefaultsOfTfjs() {
        Set<String> unchecked = new TreeSet<>();
        for (String name : names().toList()) {
            List<?> defaults = DEFAULTS.getOrDefault(name, List.of());
            int most = overloads(name).stream().mapToInt(OpsTest::arity).max().orElseThrow();
            assertTrue(overloads(name).stream().allMatch(method -> arity(method) >= most - defaults.size()), name);
            for (int count = most - defaults.size(); count < most; count++) {
                boolean checked = false;
                for (RecordedCall call : callsOf(name)) {
                    if (argumentsOf(call).size() >= count) {
                        List<?> given = argumentsOf(call).subList(0, count);
                        List<?> rest = defaults.subList(count - most + defaults.size(), defaults.size());
                        checked |= agree(name, (Tensor) call.arguments().get(0), given, rest);
                    }
                }
                if (!checked) {
                    unchecked.add(name + "/" + count);
                }
            }
        }
        assertEquals(Set.of(), unchecked);
    }

    /** Compares a short call with the whole one, and tells whether the op takes those arguments at all. */
    private static boolean agree(String name, Tensor receiver, List<?> given, List<?> rest) {
        List<Tensor> whole;
        try {
            whole = List.of(outcomes(name, receiver, Stream.concat(given.stream(), rest.stream()).toList()).get(0));
        } catch (IllegalArgumentException misfitForTheseDefaults) {
            return false;
        }
        List<Tensor[]> shorter = outcomes(name, receiver, given);
        shorter.forEach(results -> assertClose(whole, results, name + given));
        return !shorter.isEmpty();
    }

    @Test
    void einsumMatchesNumpy() {
        assertFalse(callsOf("einsum").isEmpty());
        for (RecordedCall call : callsOf("einsum")) {
            Tensor[] operands = ((List<?>) call.arguments().get(1)).toArray(Tensor[]::new);
            Tensor[] result = {Tensor.einsum((String) call.arguments().get(0), operands)};
            assertClose(call.results(), result, call.toString());
        }
        assertRefused(IllegalArgumentException.class, "", () -> Tensor.einsum("ij,j", Tensor.of(new float[2])));
    }

    /** A height and a width are one argument, which a resize may take as two. */
    private static boolean splitsSize(Method method) {
        return method.getName().startsWith("resize") && method.getParameterTypes()[0] == int.class;
    }

    private static int arity(Method method) {
        return method.getParameterCount() - (splitsSize(method) ? 1 : 0);
    }

    /** What each overload that can take the arguments gives. */
    private static List<Tensor[]> outcomes(String name, Tensor receiver, List<?> given) {
        List<Tensor[]> outcomes = new ArrayList<>();
        for (Method method : overloads(name)) {
            List<Object> arguments = new ArrayList<>(given);
            if (splitsSize(method)) {
                arguments.addAll(0, (List<?>) arguments.remove(0));
            } else if (given.isEmpty() && method.getParameterCount() == 1 && method.getParameterTypes()[0] == int[].class) {
                arguments.add(List.of());
            }
            Class<?>[] types = method.getParameterTypes();
            // Elsewhere a number and a list of it mean the same.
            boolean splitsOtherwise = name.equals("split") && given.get(0) instanceof Long && types[0] != int.class;
            if (types.length != arguments.size() || splitsOtherwise) {
                continue;
            }
            Object[] values = new Object[types.length];
            Arrays.setAll(values, at -> convert(arguments.get(at), types[at]));
            // A double where the record has an integer would make an integer result a float.
            boolean keepsKinds = receiver.dataType().name().contains("FLOAT") || Arrays.stream(values)
                    .allMatch(it -> !(it instanceof Double)) || arguments.stream().anyMatch(it -> it instanceof Double);
            if (keepsKinds && !Arrays.asList(values).contains(MISFIT)) {
                Object result = invoke(method, receiver, values);
                outcomes.add(result instanceof Tensor one ? new Tensor[] {one} : (Tensor[]) result);
            }
        }
        return outcomes;
    }

    private static Object invoke(Method method, Tensor receiver, Object[] values) {
        try {
            return method.invoke(receiver, values);
        } catch (ReflectiveOperationException failure) {
            throw failure.getCause() instanceof RuntimeException cause ? cause : new IllegalStateException(failure);
        }
    }

    private static Object convert(Object value, Class<?> type) {
        if (value == null) {
            return type.isPrimitive() ? MISFIT : null;
        } else if (value instanceof Long integer && type != double.class) {
            return type == long.class ? integer : type == int.class ? (Object) integer.intValue()
                    : type == int[].class ? new int[] {integer.intValue()} : MISFIT;
        } else if (value instanceof Number number) {
            return type == double.class ? (Object) number.doubleValue() : MISFIT;
        } else if (value instanceof String word && type.isEnum()) {
            String name = word.toUpperCase(Locale.ROOT);
            return type == DataType.class ? DataType.valueOf(name) : CastMode.valueOf(name);
        } else if (value instanceof Tensor tensor && type == int[].class) {
            return tensor.dataType().isInteger() && tensor.numDimensions() == 1 ? tensor.buffer().asInt() : MISFIT;
        } else if (value instanceof List<?> items) {
            return convertList(items, type);
        }
        return type.isInstance(value) || (value instanceof Boolean && type == boolean.class) ? value : MISFIT;
    }

    private static Object convertList(List<?> items, Class<?> type) {
        if (items.stream().allMatch(Long.class::isInstance)) {
            int[] ints = items.stream().mapToInt(item -> ((Long) item).intValue()).toArray();
            boolean isSquare = ints.length == 2 && ints[0] == ints[1];
            return type == int[].class ? ints : type == int.class && isSquare ? (Object) ints[0] : MISFIT;
        } else if (items.get(0) instanceof Tensor first) {
            return type == Tensor[].class ? items.toArray(Tensor[]::new)
                    : type == Tensor.class && items.size() == 1 ? first : MISFIT;
        }
        return type == int[][].class ? items.stream().map(it -> (int[]) convert(it, int[].class)).toArray(int[][]::new) : MISFIT;
    }

    private static double[] parts(Tensor tensor) {
        java.nio.DoubleBuffer parts = tensor.cast(DataType.COMPLEX128).asReadOnlyBuffer().asDoubleBuffer();
        double[] values = new double[parts.remaining()];
        parts.get(values);
        return values;
    }

    private static void assertClose(List<?> expected, Tensor[] actual, String label) {
        assertEquals(expected.size(), actual.length, label);
        for (int at = 0; at < actual.length; at++) {
            Tensor wanted = (Tensor) expected.get(at);
            assertArrayEquals(wanted.longShape(), actual[at].longShape(), label);
            if (wanted.dataType().isInteger()) {
                assertArrayEquals(wanted.buffer().asLong(), actual[at].buffer().asLong(), label);
                continue;
            }
            double tolerance = switch (wanted.dataType()) {
                case BFLOAT16 -> 2e-2;
                case FLOAT16 -> 3e-3;
                case FLOAT32, COMPLEX64 -> 3e-6;
                default -> 1e-13;
            };
            double scale = Arrays.stream(parts(wanted)).filter(Double::isFinite).map(Math::abs).reduce(1, Math::max);
            assertArrayEquals(parts(wanted), parts(actual[at]), tolerance * scale, label);
        }
    }
}
