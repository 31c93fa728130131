package org.tensorite;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;

/** A loaded model, whose weights any number of {@link Interpreter}s on any threads share. They outlive its close. */
public final class Model implements AutoCloseable {
    private final long handle;
    private final Lifetime lifetime;

    private Model(long handle, long bytes) {
        this.handle = handle;
        this.lifetime = Lifetime.of("the model", bytes, handle);
    }

    /**
     * Loads a .tflite or .litertlm file, a TensorFlow.js {@code model.json}, or the folder that holds one.
     *
     * @throws IllegalArgumentException if the file is missing or is no model, as in TFLite
     */
    public static Model load(Path path) {
        try {
            return new Model(Native.loadModel(path.toString()), 0);
        } catch (IOException cause) {
            throw new IllegalArgumentException(cause.getMessage(), cause);
        }
    }

    /** {@return the .tflite model in a copy of a buffer's bytes up to its limit, wherever its position is} */
    public static Model parse(ByteBuffer bytes) {
        ByteBuffer whole = bytes.slice(0, bytes.limit());
        long[] shape = {whole.capacity()};
        try (Tensor copy = EagerTensor.filled(DataType.UINT8, shape, memory -> NioCopy.write(whole, memory));
                Tensor.Loan loan = copy.lend()) {
            return new Model(Native.parseModel(loan.handle()), shape[0]);
        }
    }

    long newInterpreter(int threads, Device device) {
        return lifetime.during(() -> Native.newInterpreter(handle, threads, Device.nameOf(device)));
    }

    @Override
    public void close() {
        lifetime.close();
    }
}
