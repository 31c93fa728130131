//! Each chained method of TF.js, with its arguments, as a call of ours.

use serde_json::Value as Json;
use tensorite::{Axes, DType, Mirror, Operand, Pooling, Resampling, Result, Scalar, SliceMasks, Sliding, Tensor};

use crate::fixture::Call;

type Method = fn(&Call, &Tensor) -> Result<Vec<Tensor>>;

trait Results {
    fn list(self) -> Vec<Tensor>;
}

impl Results for Tensor {
    fn list(self) -> Vec<Tensor> {
        vec![self]
    }
}

impl Results for (Tensor, Tensor) {
    fn list(self) -> Vec<Tensor> {
        vec![self.0, self.1]
    }
}

impl Results for Vec<Tensor> {
    fn list(self) -> Vec<Tensor> {
        self
    }
}

macro_rules! methods {
    (|$c:ident, $x:ident| $($name:ident => $call:expr,)*) => {
        &[$((stringify!($name), |#[allow(unused_variables)] $c, $x| $call.map(Results::list))),*]
    };
}

#[rustfmt::skip]
pub const METHODS: &[(&str, Method)] = methods! { |c, x|
    abs => x.abs(), acos => x.acos(), acosh => x.acosh(), asin => x.asin(), asinh => x.asinh(), atan => x.atan(),
    atanh => x.atanh(), ceil => x.ceil(), cos => x.cos(), cosh => x.cosh(), elu => x.elu(), erf => x.erf(),
    exp => x.exp(), expm1 => x.expm1(), floor => x.floor(), log => x.log(), log1p => x.log1p(), neg => x.neg(),
    logSigmoid => x.log_sigmoid(), reciprocal => x.reciprocal(), relu => x.relu(), relu6 => x.relu6(),
    round => x.round(), rsqrt => x.rsqrt(), selu => x.selu(), sigmoid => x.sigmoid(), sign => x.sign(), sin => x.sin(),
    sinh => x.sinh(), softplus => x.softplus(), sqrt => x.sqrt(), square => x.square(), tan => x.tan(),
    tanh => x.tanh(), isFinite => x.is_finite(), isInf => x.is_inf(), isNaN => x.is_nan(),
    logicalNot => x.logical_not(), toBool => x.to_bool(), toFloat => x.to_float(), toInt => x.to_int(),
    onesLike => x.ones_like(), zerosLike => x.zeros_like(), flatten => x.flatten(), asScalar => x.as_scalar(),
    fft => x.fft(), ifft => x.ifft(), rfft => x.rfft(), irfft => x.irfft(),

    add => x.add(c.operand(1)), sub => x.sub(c.operand(1)), mul => x.mul(c.operand(1)), div => x.div(c.operand(1)),
    divNoNan => x.div_no_nan(c.operand(1)), floorDiv => x.floor_div(c.operand(1)), mod => x.modulo(c.operand(1)),
    pow => x.pow(c.operand(1)), maximum => x.maximum(c.operand(1)), minimum => x.minimum(c.operand(1)),
    squaredDifference => x.squared_difference(c.operand(1)), atan2 => x.atan2(c.operand(1)),
    prelu => x.prelu(c.operand(1)), equal => x.equal(c.operand(1)), notEqual => x.not_equal(c.operand(1)),
    less => x.less(c.operand(1)), lessEqual => x.less_equal(c.operand(1)), greater => x.greater(c.operand(1)),
    greaterEqual => x.greater_equal(c.operand(1)), logicalAnd => x.logical_and(c.operand(1)),
    logicalOr => x.logical_or(c.operand(1)), logicalXor => x.logical_xor(c.operand(1)),
    where => x.where_cond(c.tensor(1), c.operand(2)),
    clipByValue => x.clip_by_value(c.number(1), c.number(2)),
    leakyRelu => x.leaky_relu(c.float(1)),
    step => x.step(c.float(1)),
    cast => x.cast(c.dtype(1)),
    asType => x.as_type(c.dtype(1)),

    sum => x.sum(c.axes(1), c.flag(2)), prod => x.prod(c.axes(1), c.flag(2)), mean => x.mean(c.axes(1), c.flag(2)),
    max => x.max(c.axes(1), c.flag(2)), min => x.min(c.axes(1), c.flag(2)),
    all => x.all(c.axes(1), c.flag(2)), any => x.any(c.axes(1), c.flag(2)),
    logSumExp => x.log_sum_exp(c.axes(1), c.flag(2)),
    euclideanNorm => x.euclidean_norm(c.axes(1), c.flag(2)),
    norm => x.norm(c.float(1), c.axes(2), c.flag(3)),
    argMax => x.arg_max(c.int(1)), argMin => x.arg_min(c.int(1)),
    cumsum => x.cumsum(c.int(1), c.flag(2), c.flag(3)), cumprod => x.cumprod(c.int(1), c.flag(2), c.flag(3)),
    softmax => x.softmax(c.int(1)), logSoftmax => x.log_softmax(c.int(1)),
    topk => x.topk(c.size(1)),
    unique => x.unique(c.int(1)),
    unsortedSegmentSum => x.unsorted_segment_sum(c.tensor(1), c.size(2)),
    oneHot => x.one_hot(c.size(1)),
    gather => x.gather_batched(c.tensor(1), c.int(2), c.int(3)),

    as1D => x.as_1d(),
    as2D => x.as_2d(c.int(1), c.int(2)),
    as3D => x.as_3d(c.int(1), c.int(2), c.int(3)),
    as4D => x.as_4d(c.int(1), c.int(2), c.int(3), c.int(4)),
    as5D => x.as_5d(c.int(1), c.int(2), c.int(3), c.int(4), c.int(5)),
    reshape => x.reshape(c.ints(1)),
    reshapeAs => x.reshape_as(c.tensor(1)),
    squeeze => x.squeeze(c.axes(1)),
    expandDims => x.expand_dims(c.int(1)),
    transpose => x.transpose(c.axes(1)),
    reverse => x.reverse(c.axes(1)),
    broadcastTo => x.broadcast_to(&c.sizes(1)),
    tile => x.tile(&c.sizes(1)),
    pad => x.pad(&c.pairs(1), c.number(2)),
    mirrorPad => x.mirror_pad(&c.pairs(1), if c.args[2] == "reflect" { Mirror::Reflect } else { Mirror::Symmetric }),
    concat => x.concat(&c.list(1), c.int(2)),
    stack => x.stack(&c.list(1), c.int(2)),
    split => if c.args[1].is_array() { x.split_sizes(c.ints(1), c.int(2)) } else { x.split(c.size(1), c.int(2)) },
    unstack => x.unstack(c.int(1)),
    slice => x.slice(c.ints(1), c.ints(2)),
    stridedSlice => x.strided_slice_masked(c.ints(1), c.ints(2), c.ints(3), c.masks(4)),
    depthToSpace => x.depth_to_space(c.size(1)),
    spaceToBatchND => x.space_to_batch_nd(&c.sizes(1), &c.pairs(2)),
    batchToSpaceND => x.batch_to_space_nd(&c.sizes(1), &c.pairs(2)),

    matMul => x.mat_mul_transposed(c.tensor(1), c.flag(2), c.flag(3)),
    dot => x.dot(c.tensor(1)),
    batchNorm => x.batch_norm(c.tensor(1), c.tensor(2), c.optional(3), c.optional(4), c.float(5)),
    localResponseNormalization => x.local_response_normalization(c.size(1), c.float(2), c.float(3), c.float(4)),
    conv1d => x.conv1d(c.tensor(1), c.sliding(2, 3).dilation(c.pair(5))),
    conv2d => x.conv2d(c.tensor(1), c.sliding(2, 3).dilation(c.pair(5))),
    depthwiseConv2d => x.depthwise_conv2d(c.tensor(1), c.sliding(2, 3).dilation(c.pair(5))),
    separableConv2d => x.separable_conv2d(c.tensor(1), c.tensor(2), c.sliding(3, 4).dilation(c.pair(5))),
    conv2dTranspose => x.conv2d_transpose(c.tensor(1), [c.sizes(2)[1], c.sizes(2)[2]], c.sliding(3, 4)),
    dilation2d => x.dilation2d(c.tensor(1), c.sliding(2, 3).dilation(c.pair(4))),
    maxPool => x.max_pool(c.pair(1), c.sliding(2, 3)),
    avgPool => x.avg_pool(c.pair(1), c.sliding(2, 3)),
    pool => x.pool(c.pair(1), c.pooling(2), c.sliding(5, 3).dilation(c.pair(4))),
    resizeBilinear => x.resize_bilinear(c.pair(1), c.resampling(2)),
    resizeNearestNeighbor => x.resize_nearest_neighbor(c.pair(1), c.resampling(2)),
};

/// All the integers in a value, in order. As sizes, negative ones are huge.
fn integers(value: &Json) -> Vec<isize> {
    match value.as_array() {
        Some(items) => items.iter().flat_map(integers).collect(),
        None => vec![value.as_i64().unwrap() as isize],
    }
}

impl Call {
    pub fn run(&self) -> Result<Vec<Tensor>> {
        if self.method == "einsum" {
            return Tensor::einsum(self.args[0].as_str().unwrap(), &self.list(1)).map(Results::list);
        }
        let (_, method) = METHODS.iter().find(|(name, _)| *name == self.method).unwrap();
        method(self, self.tensor(0))
    }

    pub fn describe(&self) -> String {
        format!("{} {} with {:?}", self.method, Json::from(self.args.clone()), self.tensors)
    }

    fn find(&self, reference: &Json) -> Option<&Tensor> {
        Some(&self.tensors[reference["tensor"].as_u64()? as usize])
    }

    fn optional(&self, at: usize) -> Option<&Tensor> {
        self.find(&self.args[at])
    }

    fn tensor(&self, at: usize) -> &Tensor {
        self.optional(at).unwrap()
    }

    fn list(&self, at: usize) -> Vec<&Tensor> {
        self.args[at].as_array().unwrap().iter().filter_map(|item| self.find(item)).collect()
    }

    fn operand(&self, at: usize) -> Operand<'_> {
        self.optional(at).map_or_else(|| self.number(at).into(), Operand::from)
    }

    fn number(&self, at: usize) -> Scalar {
        self.args[at].as_i64().map_or_else(|| self.float(at).into(), Scalar::Int)
    }

    fn float(&self, at: usize) -> f64 {
        let value = self.args.get(at).unwrap_or(&Json::Null);
        value.as_f64().unwrap_or_else(|| value.as_str().map_or(0.0, |text| text.parse().unwrap()))
    }

    fn flag(&self, at: usize) -> bool {
        self.args[at] == true
    }

    fn dtype(&self, at: usize) -> DType {
        self.args[at].as_str().unwrap().parse().unwrap()
    }

    fn ints(&self, at: usize) -> Vec<isize> {
        integers(&self.args[at])
    }

    fn int(&self, at: usize) -> isize {
        self.ints(at)[0]
    }

    fn sizes(&self, at: usize) -> Vec<usize> {
        self.ints(at).into_iter().map(|size| size as usize).collect()
    }

    fn size(&self, at: usize) -> usize {
        self.sizes(at)[0]
    }

    fn pair(&self, at: usize) -> [usize; 2] {
        [self.size(at), self.sizes(at).pop().unwrap()]
    }

    fn pairs(&self, at: usize) -> Vec<[usize; 2]> {
        self.sizes(at).as_chunks().0.to_vec()
    }

    fn axes(&self, at: usize) -> Axes {
        if self.args[at].is_null() { (..).into() } else { self.ints(at).into() }
    }

    fn masks(&self, first: usize) -> SliceMasks {
        let [begin, end, ellipsis, new_axis, shrink_axis] = std::array::from_fn(|mask| self.size(first + mask) as u64);
        SliceMasks { begin, end, ellipsis, new_axis, shrink_axis }
    }

    fn sliding(&self, stride: usize, padding: usize) -> Sliding {
        let sliding = match self.args[padding].as_str() {
            Some("same") => Sliding::same(),
            Some(_) => Sliding::valid(),
            None => Sliding::padded([self.pairs(padding)[1], self.pairs(padding)[2]]),
        };
        sliding.stride(self.pair(stride))
    }

    fn pooling(&self, at: usize) -> Pooling {
        if self.args[at] == "max" { Pooling::Max } else { Pooling::Average }
    }

    fn resampling(&self, first: usize) -> Resampling {
        match (self.flag(first), self.flag(first + 1)) {
            (true, _) => Resampling::AlignCorners,
            (_, true) => Resampling::HalfPixelCenters,
            _ => Resampling::TopLeft,
        }
    }
}
