package org.tensorite.nd4j.linalg.factory;

import java.io.BufferedInputStream;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFileAttributeView;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.tensorite.DataBuffer;
import org.tensorite.StridedArray;
import org.tensorite.Tensor;
import org.tensorite.nd4j.linalg.api.buffer.DataType;
import org.tensorite.nd4j.linalg.api.ndarray.INDArray;
import org.tensorite.nd4j.support.Ops;

/**
 * The part of {@link Nd4j} that reads and writes ND4J's binary format, NumPy's files and tables of text.
 *
 * <p>Where ND4J declares no exception, a failure is an {@link UncheckedIOException}. A .npy file gives C order.
 */
public abstract class Storing extends Joining {
    Storing() {}

    private static INDArray unchecked(Object source, Callable<INDArray> read) {
        try {
            return read.call();
        } catch (RuntimeException failure) {
            throw failure;
        } catch (Exception failure) {
            throw new UncheckedIOException("cannot read " + source + ": " + failure.getMessage(), new IOException(failure));
        }
    }

    public static void write(OutputStream out, INDArray x) throws IOException {
        try (Tensor tensor = x.toTensor()) {
            tensor.write(out, x.ordering());
        }
    }

    private static INDArray next(InputStream in) throws IOException {
        try (DataBuffer header = DataBuffer.readRecord(in); DataBuffer data = DataBuffer.readRecord(in); Tensor flat = Tensor.of(data)) {
            long[] info = header.asLong();
            int rank = (info.length - 4) / 2;
            if (info.length < 4 || info[0] != rank) {
                throw new IOException("the first record does not describe a shape");
            }
            long[] shape = Arrays.copyOfRange(info, 1, 1 + rank);
            long[] strides = Arrays.copyOfRange(info, 1 + rank, 1 + 2 * rank);
            return create(INDArray.of(flat).data(), shape, strides, 0, info[2 * rank + 3] == 'f' ? 'f' : 'c');
        } catch (IllegalArgumentException | IndexOutOfBoundsException mismatch) {
            throw new IOException("the shape does not suit the data: " + mismatch.getMessage(), mismatch);
        }
    }

    public static void write(INDArray x, DataOutputStream out) throws IOException { write(out, x); }
    /** {@return the next array, with the strides and the order that it was written in} */
    public static INDArray read(InputStream in) { return unchecked("the stream", () -> next(in)); }
    public static INDArray read(DataInputStream in) { return read((InputStream) in); }
    public static INDArray fromByteArray(byte[] bytes) { return unchecked("the bytes", () -> next(new ByteArrayInputStream(bytes))); }

    public static byte[] toByteArray(INDArray x) throws IOException {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        write(out, x);
        return out.toByteArray();
    }

    public static void saveBinary(INDArray x, File file) throws IOException {
        replace(file, x, Storing::write);
    }

    private interface Format {
        void write(OutputStream out, INDArray x) throws IOException;
    }

    /** By way of a new file, so that a failure leaves the old one whole. */
    private static void replace(File file, INDArray x, Format format) throws IOException {
        Path path = file.exists() ? file.toPath().toRealPath() : file.toPath();
        Path draft = file.exists() && !file.isFile() ? path : path.resolveSibling("." + UUID.randomUUID() + ".tmp");
        try {
            try (OutputStream out = Files.newOutputStream(draft)) {
                // A private file stays private.
                PosixFileAttributeView old = Files.getFileAttributeView(path, PosixFileAttributeView.class);
                if (old != null && file.isFile()) {
                    Files.setPosixFilePermissions(draft, old.readAttributes().permissions());
                }
                format.write(out, x);
            }
            Files.move(draft, path, StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException failure) {
            throw new IOException("cannot write " + file + ": " + failure, failure);
        } finally {
            if (draft != path) {
                Files.deleteIfExists(draft);
            }
        }
    }

    public static INDArray readBinary(File file) throws IOException {
        try (InputStream in = new BufferedInputStream(new FileInputStream(file))) {
            try {
                return next(in);
            } catch (IOException failure) {
                throw new IOException(file + ": " + failure.getMessage(), failure);
            }
        }
    }

    private static INDArray npy(byte[] bytes) throws IOException {
        return Ops.wrap(StridedArray.readNpy(bytes));
    }

    public static INDArray createFromNpyFile(File file) {
        if (!file.exists()) {
            throw new IllegalArgumentException("there is no file " + file);
        }
        return unchecked(file, () -> npy(Files.readAllBytes(file.toPath())));
    }

    public static INDArray readNpy(File file) { return createFromNpyFile(file); }
    public static INDArray readNpy(String path) { return createFromNpyFile(new File(path)); }
    public static INDArray createNpyFromByteArray(byte[] bytes) { return unchecked("the bytes", () -> npy(bytes)); }
    public static INDArray createNpyFromInputStream(InputStream in) throws IOException { return npy(in.readAllBytes()); }
    public static void writeAsNumpy(INDArray x, OutputStream out) throws IOException { x.strided().writeNpy(out); }
    public static void writeAsNumpy(INDArray x, File file) throws IOException { replace(file, x, (out, array) -> writeAsNumpy(array, out)); }

    public static byte[] toNpyByteArray(INDArray x) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        try {
            writeAsNumpy(x, out);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
        return out.toByteArray();
    }

    /** {@return the arrays of a .npz file, by name} */
    public static Map<String, INDArray> createFromNpzFile(File file) throws Exception {
        Map<String, INDArray> arrays = new LinkedHashMap<>();
        try (ZipFile zip = new ZipFile(file)) {
            for (ZipEntry entry : Collections.list(zip.entries())) {
                INDArray array = unchecked(entry + " of " + file, () -> createNpyFromInputStream(zip.getInputStream(entry)));
                arrays.put(entry.getName().replaceFirst("\\.npy$", ""), array);
            }
        }
        return arrays;
    }

    /** {@return the matrix in a table of numbers, split at a regular expression; blank lines and comments are skipped} */
    public static INDArray readNumpy(DataType type, InputStream in, String separator, Charset charset) throws IOException {
        Pattern split = Pattern.compile(separator.equals(" ") ? "\\s+" : separator);
        BufferedReader reader = new BufferedReader(new InputStreamReader(in, charset));
        List<double[]> rows = new ArrayList<>();
        int number = 1;
        for (String line = reader.readLine(); line != null; line = reader.readLine(), number++) {
            String text = line.replace("\uFEFF", "").strip();
            if (text.isEmpty() || text.startsWith("#")) {
                continue;
            }
            try {
                rows.add(split.splitAsStream(text).mapToDouble(Storing::number).toArray());
            } catch (NumberFormatException failure) {
                throw new NumberFormatException("line " + number + " is not numbers separated by \"" + separator + "\": " + failure.getMessage());
            }
            if (rows.get(rows.size() - 1).length != rows.get(0).length) {
                throw new IllegalStateException("line " + number + " has " + rows.get(rows.size() - 1).length + " numbers, but the first has " + rows.get(0).length);
            }
        }
        return create(rows.toArray(new double[0][])).castTo(type);
    }

    private static double number(String text) {
        return switch (text.strip().toLowerCase(Locale.ROOT)) {
            case "nan" -> Double.NaN;
            case "inf" -> Double.POSITIVE_INFINITY;
            case "-inf" -> Double.NEGATIVE_INFINITY;
            default -> Double.parseDouble(text);
        };
    }

    public static INDArray readNumpy(DataType type, String path, String separator) throws IOException {
        try (InputStream in = new FileInputStream(path)) {
            return readNumpy(type, in, separator, StandardCharsets.UTF_8);
        } catch (NumberFormatException failure) {
            throw new NumberFormatException(path + ": " + failure.getMessage());
        } catch (IllegalStateException failure) {
            throw new IllegalStateException(path + ": " + failure.getMessage(), failure);
        }
    }

    public static INDArray readNumpy(InputStream in, String separator) throws IOException { return readNumpy(DataType.FLOAT, in, separator, StandardCharsets.UTF_8); }
    public static INDArray readNumpy(String path, String separator) throws IOException { return readNumpy(DataType.FLOAT, path, separator); }
    public static INDArray readNumpy(DataType type, String path) throws IOException { return readNumpy(type, path, " "); }
    public static INDArray readNumpy(String path) throws IOException { return readNumpy(path, " "); }
}
