// What every shader starts with. A compiler may assume that no float is NaN or infinite, so edges are found by their bits.

alias F = vec4<f32>;
alias I = vec4<i32>;

const INFINITY = 0x7f800000u;
const NAN = 0x7fc00000u;
const SIGN = 0x80000000u;

// Workgroups come in rows, since one axis of a dispatch is limited.
struct Place {
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
}

fn group_of(place: Place) -> u32 { return place.group.y * place.groups.x + place.group.x; }

fn pack_bytes(x: I) -> u32 {
    let bytes = (bitcast<vec4<u32>>(x) & vec4(255u)) << vec4(0u, 8u, 16u, 24u);
    return bytes.x | bytes.y | bytes.z | bytes.w;
}

fn unpack_signed(word: u32, bits: u32) -> I {
    return bitcast<I>(vec4(word) << (vec4(32u) - vec4(1u, 2u, 3u, 4u) * bits)) >> vec4(32u - bits);
}

fn unpack_halves(words: vec2<u32>) -> F { return vec4(unpack2x16float(words.x), unpack2x16float(words.y)); }

fn saturate_index(words: vec2<i32>) -> i32 {
    return select((words.y >> 31u) ^ 0x7fffffff, words.x, words.y == words.x >> 31u);
}

fn from_bits(bits: u32) -> F { return bitcast<F>(vec4(bits)); }
fn magnitude(x: F) -> vec4<u32> { return bitcast<vec4<u32>>(x) & vec4(~SIGN); }
fn is_nan(x: F) -> vec4<bool> { return magnitude(x) > vec4(INFINITY); }
fn is_infinite(x: F) -> vec4<bool> { return magnitude(x) == vec4(INFINITY); }
fn is_finite(x: F) -> vec4<bool> { return magnitude(x) < vec4(INFINITY); }
fn are_ordered(a: F, b: F) -> vec4<bool> { return max(magnitude(a), magnitude(b)) <= vec4(INFINITY); }
fn keep_nan(x: F, result: F) -> F { return select(result, x, is_nan(x)); }
fn negate(x: F) -> F { return bitcast<F>(bitcast<vec4<u32>>(x) ^ vec4(SIGN)); }

fn with_sign_of(x: F, size: F) -> F {
    return bitcast<F>(magnitude(size) | (bitcast<vec4<u32>>(x) & vec4(SIGN)));
}

fn larger(a: F, b: F) -> F { return select(from_bits(NAN), max(a, b), are_ordered(a, b)); }
fn smaller(a: F, b: F) -> F { return select(from_bits(NAN), min(a, b), are_ordered(a, b)); }
fn limit(x: F, low: F, high: F) -> F { return keep_nan(x, min(max(x, low), high)); }
fn sign_of(x: F) -> F { return select(with_sign_of(x, F(1.0)), x, is_nan(x) | (magnitude(x) == vec4(0u))); }
fn leak(x: F, slope: F) -> F { return keep_nan(x, select(x, x * slope, x < F(0.0))); }

fn dequantize(levels: I, zero: I, scale: F) -> F { return F(levels - zero) * scale; }

// The nearest level, with NaN as 0.
fn quantize(steps: F, zero: I, low: I, high: I) -> I {
    return I(round(clamp(select(steps, F(0.0), is_nan(steps)), F(low - zero), F(high - zero)))) + zero;
}

// Rounds toward zero and saturates, with NaN as 0.
fn to_integer(x: F) -> I {
    return select(select(I(clamp(x, F(-2147483648.0), F(2147483520.0))), I(2147483647), x >= F(2147483648.0)), I(0), is_nan(x));
}

// A built-in quotient may be off by 2.5 ulp, which would break ties between small integers.
fn exact_quotient(a: F, b: F) -> F {
    let first = a / b;
    return select(first, first + fma(-first, b, a) / b, is_finite(first));
}

fn square_root(x: F) -> F {
    return keep_nan(x, select(select(sqrt(x), x, !is_finite(x) | (x == F(0.0))), from_bits(NAN), x < F(0.0)));
}

// The built-in one loses two ulp for each unit of its argument, so it gets only a remainder.
fn exponential(x: F) -> F {
    let bounded = clamp(x, F(-104.0), F(90.0));
    let n = round(bounded * 1.442695);
    let rest = exp(fma(n, F(-1.4286068e-6), fma(n, F(-0.69314575), bounded)));
    let half = I(n) >> vec4(1u);
    // Two factors, because the power itself may be out of range where the result is not.
    let partial = bitcast<F>(bitcast<I>(rest) + (half << vec4(23u)));
    return keep_nan(x, partial * bitcast<F>((I(n) - half + 127) << vec4(23u)));
}

fn exponential_less_one(x: F) -> F {
    var series = F(1.0);
    for (var k = 9.0; k > 1.5; k -= 1.0) { series = 1.0 + series * x * (1.0 / k); }
    return keep_nan(x, select(exponential(x) - 1.0, x * series, abs(x) < F(0.6)));
}

// ln(1 + x) from -0.5 to 1, where the built-in one has only an absolute bound.
fn log_near_one(x: F) -> F {
    let s = x / (2.0 + x);
    var series = F(0.0);
    for (var k = 15.0; k > 0.0; k -= 2.0) { series = series * s * s + 1.0 / k; }
    return 2.0 * s * series;
}

fn logarithm(x: F) -> F {
    let number = select(log(x), log_near_one(x - 1.0), (x >= F(0.5)) & (x <= F(2.0)));
    let positive = select(number, x, !is_finite(x));
    return keep_nan(x, select(select(positive, from_bits(INFINITY | SIGN), x == F(0.0)), from_bits(NAN), x < F(0.0)));
}

fn logarithm_of_one_plus(x: F) -> F {
    return keep_nan(x, select(logarithm(1.0 + x), log_near_one(x), (x >= F(-0.5)) & (x <= F(1.0))));
}

fn hyperbolic_tangent(x: F) -> F {
    let grown = exponential_less_one(2.0 * min(abs(x), F(10.0)));
    return keep_nan(x, with_sign_of(x, grown / (grown + 2.0)));
}

fn sigmoid(x: F) -> F {
    let small = exponential(-abs(x));
    return keep_nan(x, select(F(1.0), small, x < F(0.0)) / (1.0 + small));
}

fn softplus(x: F) -> F { return keep_nan(x, max(x, F(0.0)) + log_near_one(exponential(-abs(x)))); }
fn elu(x: F) -> F { return keep_nan(x, select(exponential_less_one(x), x, x > F(0.0))); }
fn hard_swish(x: F) -> F { return keep_nan(x, max(x, F(-3.0)) * clamp(x * (1.0 / 6.0) + 0.5, F(0.0), F(1.0))); }

// The polynomials are those of the CPU's kernel.
fn error_function(x: F) -> F {
    let a = min(abs(x), F(4.0));
    let s = a * a;
    let near = a + a * (0.12837915 + s * (-0.37612507 + s * (0.11281926 + s * (-0.026770188 + s * (0.004997933 - s * 0.00060130365)))));
    let log_of_rest = -0.0002070085 + a * (-1.1276274 + a * (-0.63726574 + a * (-0.10385638 + a * (0.022189777 + a * (-0.0030336925 + a * 0.00019494676)))));
    return keep_nan(x, with_sign_of(x, select(1.0 - exponential(log_of_rest), near, a < F(0.92))));
}
