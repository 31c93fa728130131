package org.tensorite.nd4j.linalg.api.ndarray;

import java.util.Arrays;
import org.tensorite.StridedArray;
import org.tensorite.nd4j.support.Ops;

/** The part of {@link INDArray} that does arithmetic between one vector and each row or column of a matrix. */
abstract class RowsAndColumns extends Arithmetic {
    RowsAndColumns(StridedArray array, char order, boolean view) { super(array, order, view); }

    private INDArray result() { return Ops.blank(dataType(), shape(), 'c'); }
    private INDArray row(INDArray vector) { return along(1, vector, vector.isRowVector()); }
    private INDArray column(INDArray vector) { return along(0, vector, vector.rank() == 1 || vector.isColumnVector()); }

    /** The vector, in the shape that broadcasts along the other axes. */
    private INDArray along(int axis, INDArray vector, boolean liesRight) {
        if (vector.isScalar()) {
            return vector.reshape();
        }
        int place = Math.min(axis, rank() - 1);
        if (!liesRight || place < 0 || vector.length() != size(place)) {
            String kind = axis == 0 ? "column" : "row";
            throw new IllegalStateException("shape " + vector.shapeText() + " is not a " + kind + " of shape " + shapeText());
        } else if (vector.dataType() != dataType()) {
            throw new IllegalArgumentException("a vector of " + vector.dataType() + " does not suit " + dataType() + "; use castTo first");
        }
        long[] shape = new long[rank()];
        Arrays.setAll(shape, at -> at == place ? vector.length() : 1);
        return vector.reshape(shape);
    }

    public INDArray putiRowVector(INDArray vector) { return assign(row(vector)); }
    public INDArray putiColumnVector(INDArray vector) { return assign(column(vector)); }

    public INDArray addRowVector(INDArray vector) { return addi(row(vector), result()); }
    public INDArray addiRowVector(INDArray vector) { return addi(row(vector)); }
    public INDArray addColumnVector(INDArray vector) { return addi(column(vector), result()); }
    public INDArray addiColumnVector(INDArray vector) { return addi(column(vector)); }

    public INDArray subRowVector(INDArray vector) { return subi(row(vector), result()); }
    public INDArray subiRowVector(INDArray vector) { return subi(row(vector)); }
    public INDArray subColumnVector(INDArray vector) { return subi(column(vector), result()); }
    public INDArray subiColumnVector(INDArray vector) { return subi(column(vector)); }

    public INDArray mulRowVector(INDArray vector) { return muli(row(vector), result()); }
    public INDArray muliRowVector(INDArray vector) { return muli(row(vector)); }
    public INDArray mulColumnVector(INDArray vector) { return muli(column(vector), result()); }
    public INDArray muliColumnVector(INDArray vector) { return muli(column(vector)); }

    public INDArray divRowVector(INDArray vector) { return divi(row(vector), result()); }
    public INDArray diviRowVector(INDArray vector) { return divi(row(vector)); }
    public INDArray divColumnVector(INDArray vector) { return divi(column(vector), result()); }
    public INDArray diviColumnVector(INDArray vector) { return divi(column(vector)); }

    public INDArray rsubRowVector(INDArray vector) { return rsubi(row(vector), result()); }
    public INDArray rsubiRowVector(INDArray vector) { return rsubi(row(vector)); }
    public INDArray rsubColumnVector(INDArray vector) { return rsubi(column(vector), result()); }
    public INDArray rsubiColumnVector(INDArray vector) { return rsubi(column(vector)); }

    public INDArray rdivRowVector(INDArray vector) { return rdivi(row(vector), result()); }
    public INDArray rdiviRowVector(INDArray vector) { return rdivi(row(vector)); }
    public INDArray rdivColumnVector(INDArray vector) { return rdivi(column(vector), result()); }
    public INDArray rdiviColumnVector(INDArray vector) { return rdivi(column(vector)); }
}
