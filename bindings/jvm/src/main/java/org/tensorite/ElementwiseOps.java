package org.tensorite;

/**
 * The chained ops of {@link Tensor} that work element by element, under their names in TF.js.
 *
 * <p>The other operand is a tensor, which broadcasts, or a number, which takes this tensor's type where its kind allows.
 */
abstract class ElementwiseOps {
    /** Calls an op by name. A null argument takes TF.js's default. */
    abstract Tensor[] ops(String name, Object... arguments);

    final Tensor op(String name, Object... arguments) {
        return ops(name, arguments)[0];
    }

    public Tensor abs() { return op("abs"); }
    public Tensor acos() { return op("acos"); }
    public Tensor acosh() { return op("acosh"); }
    public Tensor asin() { return op("asin"); }
    public Tensor asinh() { return op("asinh"); }
    public Tensor atan() { return op("atan"); }
    public Tensor atanh() { return op("atanh"); }
    public Tensor ceil() { return op("ceil"); }
    public Tensor cos() { return op("cos"); }
    public Tensor cosh() { return op("cosh"); }
    public Tensor elu() { return op("elu"); }
    public Tensor erf() { return op("erf"); }
    public Tensor exp() { return op("exp"); }
    public Tensor expm1() { return op("expm1"); }
    public Tensor floor() { return op("floor"); }
    public Tensor imag() { return op("imag"); }
    public Tensor isFinite() { return op("isFinite"); }
    public Tensor isInf() { return op("isInf"); }
    public Tensor isNaN() { return op("isNaN"); }
    public Tensor log() { return op("log"); }
    public Tensor log1p() { return op("log1p"); }
    public Tensor logSigmoid() { return op("logSigmoid"); }
    public Tensor logicalNot() { return op("logicalNot"); }
    public Tensor neg() { return op("neg"); }
    public Tensor onesLike() { return op("onesLike"); }
    public Tensor real() { return op("real"); }
    public Tensor reciprocal() { return op("reciprocal"); }
    public Tensor relu() { return op("relu"); }
    public Tensor relu6() { return op("relu6"); }
    public Tensor round() { return op("round"); }
    public Tensor rsqrt() { return op("rsqrt"); }
    public Tensor selu() { return op("selu"); }
    public Tensor sigmoid() { return op("sigmoid"); }
    public Tensor sign() { return op("sign"); }
    public Tensor sin() { return op("sin"); }
    public Tensor sinh() { return op("sinh"); }
    public Tensor softplus() { return op("softplus"); }
    public Tensor sqrt() { return op("sqrt"); }
    public Tensor square() { return op("square"); }
    public Tensor tan() { return op("tan"); }
    public Tensor tanh() { return op("tanh"); }
    public Tensor zerosLike() { return op("zerosLike"); }

    public Tensor add(Tensor other) { return op("add", other); }
    public Tensor add(long other) { return op("add", other); }
    public Tensor add(double other) { return op("add", other); }

    public Tensor atan2(Tensor other) { return op("atan2", other); }
    public Tensor atan2(long other) { return op("atan2", other); }
    public Tensor atan2(double other) { return op("atan2", other); }

    public Tensor div(Tensor other) { return op("div", other); }
    public Tensor div(long other) { return op("div", other); }
    public Tensor div(double other) { return op("div", other); }

    public Tensor divNoNan(Tensor other) { return op("divNoNan", other); }
    public Tensor divNoNan(long other) { return op("divNoNan", other); }
    public Tensor divNoNan(double other) { return op("divNoNan", other); }

    public Tensor equal(Tensor other) { return op("equal", other); }
    public Tensor equal(long other) { return op("equal", other); }
    public Tensor equal(double other) { return op("equal", other); }

    public Tensor floorDiv(Tensor other) { return op("floorDiv", other); }
    public Tensor floorDiv(long other) { return op("floorDiv", other); }
    public Tensor floorDiv(double other) { return op("floorDiv", other); }

    public Tensor greater(Tensor other) { return op("greater", other); }
    public Tensor greater(long other) { return op("greater", other); }
    public Tensor greater(double other) { return op("greater", other); }

    public Tensor greaterEqual(Tensor other) { return op("greaterEqual", other); }
    public Tensor greaterEqual(long other) { return op("greaterEqual", other); }
    public Tensor greaterEqual(double other) { return op("greaterEqual", other); }

    public Tensor less(Tensor other) { return op("less", other); }
    public Tensor less(long other) { return op("less", other); }
    public Tensor less(double other) { return op("less", other); }

    public Tensor lessEqual(Tensor other) { return op("lessEqual", other); }
    public Tensor lessEqual(long other) { return op("lessEqual", other); }
    public Tensor lessEqual(double other) { return op("lessEqual", other); }

    public Tensor maximum(Tensor other) { return op("maximum", other); }
    public Tensor maximum(long other) { return op("maximum", other); }
    public Tensor maximum(double other) { return op("maximum", other); }

    public Tensor minimum(Tensor other) { return op("minimum", other); }
    public Tensor minimum(long other) { return op("minimum", other); }
    public Tensor minimum(double other) { return op("minimum", other); }

    public Tensor mod(Tensor other) { return op("mod", other); }
    public Tensor mod(long other) { return op("mod", other); }
    public Tensor mod(double other) { return op("mod", other); }

    public Tensor mul(Tensor other) { return op("mul", other); }
    public Tensor mul(long other) { return op("mul", other); }
    public Tensor mul(double other) { return op("mul", other); }

    public Tensor notEqual(Tensor other) { return op("notEqual", other); }
    public Tensor notEqual(long other) { return op("notEqual", other); }
    public Tensor notEqual(double other) { return op("notEqual", other); }

    public Tensor pow(Tensor other) { return op("pow", other); }
    public Tensor pow(long other) { return op("pow", other); }
    public Tensor pow(double other) { return op("pow", other); }

    public Tensor prelu(Tensor other) { return op("prelu", other); }
    public Tensor prelu(long other) { return op("prelu", other); }
    public Tensor prelu(double other) { return op("prelu", other); }

    public Tensor squaredDifference(Tensor other) { return op("squaredDifference", other); }
    public Tensor squaredDifference(long other) { return op("squaredDifference", other); }
    public Tensor squaredDifference(double other) { return op("squaredDifference", other); }

    public Tensor sub(Tensor other) { return op("sub", other); }
    public Tensor sub(long other) { return op("sub", other); }
    public Tensor sub(double other) { return op("sub", other); }

    public Tensor logicalAnd(Tensor other) { return op("logicalAnd", other); }
    public Tensor logicalOr(Tensor other) { return op("logicalOr", other); }
    public Tensor logicalXor(Tensor other) { return op("logicalXor", other); }

    /** Limits each element to a range. */
    public Tensor clipByValue(long min, long max) { return op("clipByValue", min, max); }
    public Tensor clipByValue(double min, double max) { return op("clipByValue", min, max); }

    /** The Gaussian error linear unit, exact or by its tanh approximation. */
    public Tensor gelu(boolean approximate) { return op("gelu", approximate); }

    /** Scales negative elements by {@code alpha}, or by 0.2. */
    public Tensor leakyRelu(double alpha) { return op("leakyRelu", alpha); }
    public Tensor leakyRelu() { return op("leakyRelu"); }

    /** 1 for positive elements, and {@code alpha}, or 0, for the others. */
    public Tensor step(double alpha) { return op("step", alpha); }
    public Tensor step() { return op("step"); }

    /** This tensor's elements where the condition holds, and the other's elsewhere. */
    public Tensor where(Tensor condition, Tensor other) { return op("where", condition, other); }
    public Tensor where(Tensor condition, long other) { return op("where", condition, other); }
    public Tensor where(Tensor condition, double other) { return op("where", condition, other); }

    /** Converts each element: floats truncate and saturate, with NaN as 0, and integers wrap. */
    public Tensor cast(DataType type) { return op("cast", type); }
    public Tensor asType(DataType type) { return op("asType", type); }
    public Tensor toBool() { return op("toBool"); }
    public Tensor toFloat() { return op("toFloat"); }
    public Tensor toInt() { return op("toInt"); }

    /** Converts each element, with {@code mode} for values that do not fit. */
    public Tensor cast(DataType type, CastMode mode) { return op("cast", type, mode); }

    /** The floats that a quantized tensor stands for. A float tensor stays as it is. */
    public Tensor dequantize() { return op("dequantize"); }
}
