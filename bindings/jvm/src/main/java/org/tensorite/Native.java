package org.tensorite;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * The native methods. They trust their handles and addresses, so a caller checks ranges first and holds the
 * {@link Lifetime} of everything that it passes until the call returns. Types go by {@link DataType#code}.
 */
final class Native {
    static {
        String installed = System.getProperty("tensorite.library");
        if (installed != null) {
            System.load(Path.of(installed).toAbsolutePath().toString());
        } else {
            loadFromJar();
        }
    }

    private Native() {}

    private static void loadFromJar() {
        String name = System.mapLibraryName("tensorite_jni");
        try (InputStream library = Native.class.getResourceAsStream(Platform.current() + "/" + name)) {
            if (library == null) {
                throw new UnsatisfiedLinkError("this jar has no native code for " + Platform.current()
                        + "; build it on this kind of machine, or add that target to scripts/dist's arguments");
            }
            // Only this user can enter the new folder, so no one can swap the file before it is loaded.
            Path folder = Files.createTempDirectory("tensorite");
            Path file = folder.resolve(name);
            try {
                Files.copy(library, file);
                System.load(file.toString());
            } finally {
                if (!file.toFile().delete() || !folder.toFile().delete()) {
                    folder.toFile().deleteOnExit();
                    file.toFile().deleteOnExit();
                }
            }
        } catch (IOException cause) {
            throw new UnsatisfiedLinkError(
                    "cannot unpack " + name + " (" + cause + "); set java.io.tmpdir or tensorite.library");
        }
    }

    static native void drop(long handle);

    static native long allocate(int type, long length, boolean zeroed);

    static native long blockAddress(long block);

    static native long blockBytes(long block);

    static native long directAddress(ByteBuffer buffer);

    static native ByteBuffer directBuffer(long address, int bytes);

    /** Each side is a byte offset into a primitive array, or an address if the array is null. */
    static native void convert(
            int from, Object fromArray, long fromAt, boolean fromBigEndian,
            int to, Object toArray, long toAt, boolean toBigEndian,
            long count);

    static native String[] decodeStrings(long address, long bytes);

    static native long encodeStrings(byte[][] values, long[] shape);

    static native long zeros(int type, long[] shape);

    static native long range(int type, double start, double stop, double step);

    static native long random(boolean normal, long[] shape, double first, double second, int type, long seed);

    static native long quantize(long tensor, int type, float scale, int zeroPoint);

    static native long[] tensorLayout(long tensor);

    static native String tensorText(long tensor);

    /** The tensor's memory. Unless it is lent, it may be written only while the tensor is new. */
    static native long tensorBlock(long tensor, boolean lend);

    static native long[] call(int op, long tensor, long[] arguments);

    static native long einsum(String equation, long[] operands);

    static native String[] opNames();

    static native String[] functionNames();

    static native int arrayPadding(byte[] probe);

    /** The words hold the target and two operands. Each heap is null where that array is in native memory. */
    static native void compute(int function, long[] words, int count, byte[] heap, byte[] first, byte[] second);

    static native byte[] callOnArrays(int op, long[] words, byte[][] heaps, int padding);

    static native byte[] arrayOfTensor(long tensor, int padding);

    static native long tensorOfArray(long[] words, byte[][] heaps);

    static native long readNpy(byte[] bytes) throws IOException;

    static native long readNd4j(InputStream stream, boolean record) throws IOException;

    /** The layout is 'c' or 'f' for ND4J's array, 'r' for its bare record, and 'n' for NumPy's. */
    static native void writeStream(long tensor, OutputStream stream, char layout) throws IOException;

    static native long loadTensor(String path, String name) throws IOException;

    static native void saveTensor(long tensor, String path) throws IOException;

    static native long loadModel(String path) throws IOException;

    static native long parseModel(long bytes);

    static native long newInterpreter(long model, int threads, String device);

    static native String[] signatureKeys(long interpreter);

    static native String[] portKeys(long interpreter, int entry, boolean outputs);

    static native String portName(long interpreter, int entry, int port);

    static native long[] portDeclaration(long interpreter, int entry, int port);

    static native long[] portLayout(long interpreter, int entry, int port);

    static native long portBlock(long interpreter, int entry, int port);

    static native long portCopy(long interpreter, int entry, int port);

    static native void setInput(long interpreter, int entry, int port, long tensor);

    static native void resizeInput(long interpreter, int entry, int port, long[] shape);

    static native void bindInPlace(long interpreter, int entry, int input, int output);

    static native void allocateTensors(long interpreter, int entry);

    /** Tells whether any input or output may have moved or changed its shape since the last run. */
    static native boolean run(long interpreter, int entry);

    static native void reset(long interpreter);

    static native void cancel(long interpreter);

    static native long loadLanguageModel(String path, String device) throws IOException;

    static native long[] tokenize(long model, String text);

    static native String detokenize(long model, long[] tokens);

    /** The counts are the most tokens, top-k and threads. A count below 0 and a real that is NaN are not set. */
    static native long newConversation(
            long model, String system, long[] counts, float temperature, float topP, long[] seed);

    static native void send(long conversation, String message);

    /** Null after the last. */
    static native String nextPiece(long conversation);

    /** The context's length, the tokens of the prompt and of the reply, and the bits of the two rates. */
    static native long[] figures(long conversation);

    /** Null while a reply goes on. */
    static native String finish(long conversation);

    static native void resetConversation(long conversation);

    static native void cancelReply(long conversation);
}
