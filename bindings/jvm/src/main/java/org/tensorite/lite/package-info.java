/**
 * The names of {@code org.tensorflow.lite} and no others, so that a program moves by changing its imports.
 *
 * <pre>{@code
 * try (InterpreterApi interpreter = InterpreterApi.create(new File("model.tflite"), new InterpreterApi.Options())) {
 *     float[][] scores = new float[1][3];
 *     interpreter.run(new float[][] {{1, 1}}, scores);
 * }
 * }</pre>
 */
package org.tensorite.lite;
