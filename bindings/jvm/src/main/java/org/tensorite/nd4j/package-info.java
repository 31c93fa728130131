/**
 * ND4J's array API, as of 1.0.0-M2.1. A program moves by replacing {@code org.nd4j.} with {@code org.tensorite.nd4j.}
 * in its imports.
 *
 * <pre>{@code
 * INDArray x = Nd4j.linspace(1, 6, 6).reshape(2, 3);
 * x.getColumn(1).muli(10);
 * x.sum(1);   // [24.0000, 60.0000]
 * }</pre>
 */
package org.tensorite.nd4j;
