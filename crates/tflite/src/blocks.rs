//! Blockwise quantization: a scale, and perhaps a zero point, for each block of a tensor.

use tensorite_buffer::DType;
use tensorite_graph::{Binary, Builder, Error, Result, Shape, Value, bail, ensure};

use crate::file::File;
use crate::flatbuffer::Table;
use crate::quantization::nearest_level;
use crate::schema::blockwise;
use crate::tensor::Tensor;

/// How a tensor is cut into blocks. Their parameters are other tensors of the subgraph, in row-major order.
pub struct Blocks {
    scales: usize,
    zero_points: Option<usize>,
    /// A block's size along each axis. The last block of an axis may be short.
    shape: Shape,
    /// Whether the file gives that shape, rather than a size for the last axis alone.
    pub has_shape: bool,
}

/// Which rows of a table were picked.
pub struct Picked<'a> {
    pub ids: &'a Value,
    pub table_shape: &'a [usize],
}

impl Blocks {
    pub fn read(file: &File, table: Table, rank: usize) -> Result<Blocks> {
        blockwise::LAYOUT.check(table)?;
        let index = |field| usize::try_from(table.get::<i32>(field)).ok();
        let Some(scales) = index(blockwise::SCALES) else { bail!("its blocks lack scales") };
        let mut sizes = file.numbers(table, blockwise::BLOCK_SHAPE)?;
        let has_shape = !sizes.is_empty();
        if !has_shape {
            sizes.resize(rank.saturating_sub(1), 1);
            sizes.push(table.get(blockwise::BLOCK_SIZE));
        }
        let fits = sizes.len() == rank && sizes.iter().all(|&size| size > 0);
        ensure!(
            fits,
            "its blocks need a positive size for each of {rank} axes, but have {:?}",
            &sizes[..sizes.len().min(16)]
        );
        let shape = sizes.into_iter().map(|size| size as usize).collect();
        Ok(Blocks { scales, zero_points: index(blockwise::ZERO_POINTS), shape, has_shape })
    }

    /// The length of the runs along the last axis, and their scales, if the blocks are such runs around zero.
    pub fn symmetric_runs(&self, tensors: &[Tensor]) -> Result<Option<(usize, Value)>> {
        let Some((&run, leading)) = self.shape.split_last() else { return Ok(None) };
        let zero_points = self.zero_points.map(|index| constant(tensors, index)).transpose()?;
        let is_symmetric = match zero_points {
            Some(zero_points) => zero_points.to_vec::<f32>()?.iter().all(|&zero| zero == 0.0),
            None => true,
        };
        let suits = is_symmetric && leading.iter().all(|&size| size == 1);
        suits.then(|| Ok((run, constant(tensors, self.scales)?))).transpose()
    }

    /// The reals that `x` stands for. It is the whole tensor, or the rows that were `picked` from it.
    pub fn dequantize(&self, b: &dyn Builder, tensors: &[Tensor], x: &Value, picked: Option<Picked>) -> Result<Value> {
        let (run, shape) = self.run_and_shape(x, picked.as_ref())?;
        let parameters = |index| self.per_run(b, &constant(tensors, index)?, shape, run, picked.as_ref());
        let mut runs = b.reshape(&b.cast(x, DType::F32)?, &[-1, run as i64])?;
        if let Some(zero_points) = self.zero_points {
            runs = b.sub(&runs, &parameters(zero_points)?)?;
        }
        b.with_shape(&b.mul(&runs, &parameters(self.scales)?)?, x.shape())
    }

    /// The integers that stand for `x`.
    pub fn quantize(&self, b: &dyn Builder, tensors: &[Tensor], x: &Value, dtype: DType) -> Result<Value> {
        let (run, shape) = self.run_and_shape(x, None)?;
        let parameters = |index| self.per_run(b, &constant(tensors, index)?, shape, run, None);
        let steps = b.div(&b.reshape(x, &[-1, run as i64])?, &parameters(self.scales)?)?;
        let zero_points = self.zero_points.map(parameters).transpose()?;
        nearest_level(b, &steps, zero_points.as_ref(), dtype, x.shape())
    }

    /// How many neighbours always share their parameters, and the shape of the whole tensor.
    fn run_and_shape<'a>(&self, x: &'a Value, picked: Option<&Picked<'a>>) -> Result<(usize, &'a [usize])> {
        let shape = picked.map_or(x.shape(), |picked| picked.table_shape);
        let (Some(&size), Some(&block), true) = (shape.last(), self.shape.last(), shape.len() == self.shape.len())
        else {
            bail!("blocks of {:?} do not suit shape {shape:?}", self.shape)
        };
        let is_cut = picked.is_some() && shape.len() == 1 || !size.is_multiple_of(block);
        Ok((if is_cut { 1 } else { block }, shape))
    }

    /// Spreads the parameters of the blocks into a column with one for each run.
    fn per_run(
        &self,
        b: &dyn Builder,
        parameters: &Value,
        shape: &[usize],
        run: usize,
        picked: Option<&Picked>,
    ) -> Result<Value> {
        if parameters.count() == 1 {
            return b.as_scalar(&b.cast(parameters, DType::F32)?);
        }
        let grid: Shape = shape.iter().zip(&self.shape).map(|(size, &block)| size.div_ceil(block)).collect();
        let fits = parameters.count() == grid.iter().product::<usize>();
        ensure!(fits, "{} does not have one value for each block of {:?} in {shape:?}", parameters.ty(), self.shape);
        let mut spread = b.with_shape(parameters, &grid)?;
        for (axis, (&size, &block)) in shape.iter().zip(&self.shape).enumerate() {
            let positions = match picked {
                Some(picked) if axis == 0 => b.flatten(picked.ids)?,
                _ if block == 1 || axis + 1 == shape.len() && block == run => continue,
                _ => b.iota(size, DType::I32)?,
            };
            let blocks =
                if block == 1 { positions } else { b.binary_scalar(Binary::FloorDiv, &positions, block as f64)? };
            spread = b.gather(&spread, &blocks, axis as i64, 0)?;
        }
        b.reshape(&b.cast(&spread, DType::F32)?, &[-1, 1])
    }
}

fn constant(tensors: &[Tensor], index: usize) -> Result<Value> {
    let constant = tensors.get(index).and_then(|tensor| tensor.constant.clone());
    constant.ok_or_else(|| Error::invalid("the scales and zero points of blocks must be constants"))
}
