/**
 * Typed off-heap buffers ({@link org.tensorite.DataBuffer}), tensors with chained ops ({@link org.tensorite.Tensor}),
 * and TFLite and TensorFlow.js models ({@link org.tensorite.Interpreter}).
 *
 * <p>Whatever holds native memory is {@link java.lang.AutoCloseable}, and is freed when it becomes unreachable if it
 * was never closed. Use after close throws {@link java.lang.IllegalStateException}.
 */
package org.tensorite;
