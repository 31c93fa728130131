package org.tensorite;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/** A call with the answer of TF.js or NumPy. An argument is a tensor, a long, a double, a boolean, a string, null or a list. */
record RecordedCall(String method, List<?> arguments, List<?> results) {
    /** The calls that the Rust API is also held to. */
    static List<RecordedCall> load(String peer) throws IOException {
        List<Tensor> tensors = new ArrayList<>();
        List<RecordedCall> calls = new ArrayList<>();
        for (String text : Files.readAllLines(Path.of("../../crates/tensorite/tests/fixtures", peer + ".jsonl"))) {
            JsonObject line = JsonParser.parseString(text).getAsJsonObject();
            if (line.has("dtype")) {
                tensors.add(tensor(line));
            } else if (line.has("method")) {
                calls.add(new RecordedCall(line.get("method").getAsString(),
                        (List<?>) value(line.get("args"), tensors), (List<?>) value(line.get("results"), tensors)));
            }
        }
        return calls;
    }

    static Object value(JsonElement json, List<Tensor> tensors) {
        if (json.isJsonNull()) {
            return null;
        } else if (json.isJsonArray()) {
            return json.getAsJsonArray().asList().stream().map(item -> value(item, tensors)).toList();
        } else if (json.isJsonObject()) {
            return tensors.get(json.getAsJsonObject().get("tensor").getAsInt());
        } else if (json.getAsJsonPrimitive().isBoolean()) {
            return json.getAsBoolean();
        }
        String text = json.getAsString();
        if (text.matches("-?\\d+")) {
            return Long.valueOf(text);
        }
        return json.getAsJsonPrimitive().isNumber() || text.matches("-?inf") ? (Object) real(text) : text;
    }

    private static double real(String word) {
        return Double.parseDouble(word.replace("nan", "NaN").replace("inf", "Infinity"));
    }

    private static Tensor tensor(JsonObject line) {
        DataType type = DataType.valueOf(line.get("dtype").getAsString().toUpperCase(Locale.ROOT));
        long[] shape = line.getAsJsonArray("shape").asList().stream().mapToLong(JsonElement::getAsLong).toArray();
        List<String> words = Arrays.stream(line.get("data").getAsString().split(" ")).filter(word -> !word.isEmpty()).toList();
        if (type.isInteger()) {
            long[] integers = words.stream().mapToLong(word -> new BigInteger(word).longValue()).toArray();
            return Tensor.of(DataBuffer.copyOf(type, integers), shape);
        }
        double[] reals = words.stream().mapToDouble(RecordedCall::real).toArray();
        if (type != DataType.COMPLEX64 && type != DataType.COMPLEX128) {
            return Tensor.of(DataBuffer.copyOf(type, reals), shape);
        }
        ByteBuffer parts = ByteBuffer.allocate(8 * reals.length).order(ByteOrder.nativeOrder());
        parts.asDoubleBuffer().put(reals);
        return Tensor.of(DataBuffer.wrap(DataType.COMPLEX128, parts, reals.length / 2), shape).cast(type);
    }
}
