//! A borrowed look at a tensor inside an interpreter.

use tensorite_graph::{Array, Slot};

use crate::{Buffer, DType, Element, Quantization, Result, Tensor};

/// A tensor in an interpreter's own memory, with its present shape. Making one allocates nothing.
///
/// ```
/// # use tensorite::*;
/// # let model = Model::load("tests/models/dense.tflite")?;
/// # let mut interpreter = model.interpreter()?;
/// interpreter.run()?;
/// assert_eq!(interpreter.output_view(0)?.as_slice::<f32>()?, [0.5; 3]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct TensorView<'a> {
    pub(super) array: &'a Array,
    pub(super) slot: &'a Slot,
}

impl<'a> TensorView<'a> {
    /// Its name in the file.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// # let mut interpreter = model.interpreter()?;
    /// assert_eq!(interpreter.input_view(0)?.name(), "features");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn name(&self) -> &'a str {
        &self.slot.name
    }

    /// The element type.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// # let mut interpreter = model.interpreter()?;
    /// assert_eq!(interpreter.input_view(0)?.dtype(), DType::F32);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn dtype(&self) -> DType {
        self.array.dtype()
    }

    /// The size of each axis.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// # let mut interpreter = model.interpreter()?;
    /// assert_eq!(interpreter.input_view(0)?.shape(), [1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn shape(&self) -> &'a [usize] {
        self.array.shape()
    }

    /// How its integers stand for reals.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// # let mut interpreter = model.interpreter()?;
    /// assert!(interpreter.input_view(0)?.quantization().is_none());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn quantization(&self) -> Option<&'a Quantization> {
        self.slot.quantization.as_ref()
    }

    /// The elements, which must have type `T`.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// # let mut interpreter = model.interpreter()?;
    /// assert_eq!(interpreter.input_view(0)?.as_slice::<f32>()?, [0.0, 0.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn as_slice<T: Element>(&self) -> Result<&'a [T]> {
        Ok(self.array.buffer().as_slice()?)
    }

    /// The data. While a clone of this buffer lives, the interpreter moves the tensor rather than overwrite it.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// # let mut interpreter = model.interpreter()?;
    /// assert_eq!(interpreter.input_view(0)?.buffer().as_bytes().len(), 8);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn buffer(&self) -> &'a Buffer {
        self.array.buffer()
    }

    /// A copy, with the quantization, that outlives the next run.
    ///
    /// ```
    /// # use tensorite::*;
    /// # let model = Model::load("tests/models/dense.tflite")?;
    /// # let mut interpreter = model.interpreter()?;
    /// assert_eq!(interpreter.input_view(0)?.to_tensor()?, Tensor::zeros(&[1, 2], DType::F32)?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn to_tensor(&self) -> Result<Tensor> {
        Ok(Tensor::from_parts(self.array.duplicate()?.into(), self.slot.quantization.clone()))
    }
}
