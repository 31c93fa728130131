package org.tensorite.lite;

import java.io.File;
import java.nio.ByteBuffer;

/** TFLite's older way to say {@link InterpreterApi#create}. */
public class InterpreterFactory {
    /** It holds nothing. */
    public InterpreterFactory() {}

    /** {@return an interpreter of a model file} */
    public InterpreterApi create(File model, InterpreterApi.Options options) {
        return InterpreterApi.create(model, options);
    }

    /** {@return an interpreter of a .tflite model in memory} */
    public InterpreterApi create(ByteBuffer model, InterpreterApi.Options options) {
        return InterpreterApi.create(model, options);
    }
}
