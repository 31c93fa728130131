//! Solvers and decompositions, under the `linalg` feature.
//!
//! Each works on the matrices in the last two axes. As in NumPy the arithmetic is `f64`: narrower floats give `f32`,
//! and all other types `f64`.

use tensorite_buffer::afford;
use tensorite_graph::{Shape, bail, broadcast_shapes, element_count, ensure};
use tensorite_linalg::{self as linalg, Matrix};

use crate::{Buffer, DType, Error, Result, Tensor};

/// The copies of a matrix and its results that a decomposition may hold.
const WORKING_COPIES: usize = 8;

/// The matrices of a tensor, as `f64`.
struct Stack {
    tensor: Tensor,
    batch: Shape,
    rows: usize,
    columns: usize,
    /// The type of the results.
    dtype: DType,
}

impl Stack {
    fn new(x: &Tensor) -> Result<Stack> {
        let [ref batch @ .., rows, columns] = *x.shape() else {
            bail!("expected a matrix, but got shape {:?}", x.shape())
        };
        ensure!(!x.dtype().is_complex() && x.dtype() != DType::String, "expected real numbers, but got {}", x.dtype());
        let dtype = if x.dtype().is_float() && x.dtype() != DType::F64 { DType::F32 } else { DType::F64 };
        Ok(Stack { tensor: x.cast(DType::F64)?, batch: batch.into(), rows, columns, dtype })
    }

    fn square(x: &Tensor) -> Result<Stack> {
        let stack = Stack::new(x)?;
        ensure!(stack.rows == stack.columns, "expected a square matrix, but got shape {:?}", x.shape());
        Ok(stack)
    }

    fn least(&self) -> usize {
        self.rows.min(self.columns)
    }

    /// Singular values below this share of the largest are rounding noise, by NumPy's rule.
    fn noise(&self) -> f64 {
        self.rows.max(self.columns) as f64 * if self.dtype == DType::F32 { f32::EPSILON.into() } else { f64::EPSILON }
    }

    fn matrix(&self, index: usize) -> Result<Matrix<'_>> {
        let (rows, columns) = (self.rows, self.columns);
        Ok(Matrix { elements: &self.tensor.as_slice()?[index * rows * columns..][..rows * columns], rows, columns })
    }

    /// Gives a result of each of these shapes for each matrix. Those of an empty matrix are zeros.
    fn map<const N: usize>(
        &self,
        shapes: [&[usize]; N],
        compute: impl Fn(usize, Matrix, [&mut [f64]; N]) -> linalg::Result,
    ) -> Result<[Tensor; N]> {
        let mut results = Vec::new();
        for shape in shapes {
            let whole = [&self.batch[..], shape].concat();
            results.push((Buffer::zeros(DType::F64, element_count(&whole)?)?, whole, element_count(shape)?));
        }
        if !self.tensor.is_empty() {
            let elements = results.iter().fold(self.rows * self.columns, |sum, result| sum.saturating_add(result.2));
            afford(elements, WORKING_COPIES * size_of::<f64>())?;
            for index in 0..self.batch.iter().product() {
                let mut parts: [&mut [f64]; N] = std::array::from_fn(|_| Default::default());
                for (part, (buffer, _, len)) in parts.iter_mut().zip(&mut results) {
                    *part = &mut buffer.as_mut_slice()?[index * *len..][..*len];
                }
                compute(index, self.matrix(index)?, parts).map_err(|cause| match self.batch.len() {
                    0 => Error::invalid(cause),
                    _ => {
                        Error::invalid(cause).within(format_args!("matrix {index} of shape {:?}", self.tensor.shape()))
                    }
                })?;
            }
        }
        let tensors =
            results.into_iter().map(|(buffer, shape, _)| Tensor::from_buffer(buffer, &shape)?.cast(self.dtype));
        Ok(tensors.collect::<Result<Vec<_>>>()?.try_into().expect("one for each shape"))
    }

    /// The orthogonal factors of an empty matrix are the identity, where `map` leaves zeros.
    fn or_identity(&self, factor: Tensor) -> Result<Tensor> {
        match *factor.shape() {
            [.., rows, columns] if self.least() == 0 => {
                Tensor::eye(rows, columns, self.dtype)?.broadcast_to(factor.shape())
            }
            _ => Ok(factor),
        }
    }

    /// Solves for `b`: one vector, or matrices whose leading axes broadcast with these.
    fn solve(self, b: &Tensor, compute: impl Fn(f64, Matrix, Matrix, &mut [f64]) -> linalg::Result) -> Result<Tensor> {
        let right = Stack::new(&if b.rank() == 1 { b.expand_dims(-1)? } else { b.clone() })?;
        let suits = right.rows == self.rows;
        ensure!(suits, "a right side of shape {:?} does not suit shape {:?}", b.shape(), self.tensor.shape());
        let (batch, noise) = (broadcast_shapes(&self.batch, &right.batch)?, self.noise());
        let dtype = if self.dtype == right.dtype { self.dtype } else { DType::F64 };
        let stretch = |stack: Stack| -> Result<Stack> {
            let tensor = stack.tensor.broadcast_to(&[&batch[..], &[stack.rows, stack.columns]].concat())?;
            Ok(Stack { tensor, batch: batch.clone(), dtype, ..stack })
        };
        let (left, right) = (stretch(self)?, stretch(right)?);
        let (sides, rows, columns) = (right.tensor.as_slice::<f64>()?, right.rows, right.columns);
        let [x] = left.map([&[left.columns, columns]], |index, a, [x]| {
            compute(noise, a, Matrix { elements: &sides[index * rows * columns..][..rows * columns], rows, columns }, x)
        })?;
        if b.rank() == 1 { x.squeeze(-1) } else { Ok(x) }
    }
}

impl Tensor {
    /// The `x` for which `self @ x = b`, where `b` is a vector or matrices. A singular matrix is an error.
    ///
    /// ```
    /// # use tensorite::*;
    /// let a = Tensor::new([[2.0, 0.0], [1.0, 4.0]])?;
    /// assert_eq!(a.solve(&Tensor::new([2.0, 9.0])?)?, Tensor::new([1.0, 2.0])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn solve(&self, b: &Tensor) -> Result<Tensor> {
        Stack::square(self)?.solve(b, |_, a, b, x| linalg::solve(a, b, x))
    }

    /// The shortest `x` that brings `self @ x` closest to `b`, whatever the matrix's shape and rank.
    ///
    /// ```
    /// # use tensorite::*;
    /// let mean = Tensor::new([[1f32], [1.0]])?.lstsq(&Tensor::new([2f32, 4.0])?)?;
    /// assert_eq!(mean, Tensor::new([3f32])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn lstsq(&self, b: &Tensor) -> Result<Tensor> {
        Stack::new(self)?.solve(b, |noise, a, b, x| linalg::least_squares(a, b, noise, x))
    }

    /// The inverse. A matrix whose condition, once balanced, passes 2⁵² is singular, which is an error.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([[2.0, 0.0], [0.0, 4.0]])?.inverse()?.diagonal(0)?, Tensor::new([0.5, 0.25])?);
    /// assert!(Tensor::new([[1, 2], [2, 4]])?.inverse().is_err());
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias = "inv")]
    pub fn inverse(&self) -> Result<Tensor> {
        let stack = Stack::square(self)?;
        stack.map([&[stack.rows; 2]], |_, a, [x]| linalg::inverse(a, x)).map(|[x]| x)
    }

    /// The Moore-Penrose inverse, which every matrix has.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([[1f32, 1.0]])?.pinv()?, Tensor::new([[0.5f32], [0.5]])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn pinv(&self) -> Result<Tensor> {
        let stack = Stack::new(self)?;
        stack.map([&[stack.columns, stack.rows]], |_, a, [x]| linalg::pseudo_inverse(a, stack.noise(), x)).map(|[x]| x)
    }

    /// The determinant.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([[1, 2], [4, 2]])?.det()?.item::<f64>()?, -6.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn det(&self) -> Result<Tensor> {
        let stack = Stack::square(self)?;
        let [det] = stack.map([&[]], |_, a, [det]| {
            det[0] = linalg::determinant(a);
            Ok(())
        })?;
        if stack.rows == 0 { det.ones_like() } else { Ok(det) }
    }

    /// The lower triangular `l` for which `self = l @ lᵀ`, from the lower triangle of a positive definite matrix.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([[4.0, 2.0], [2.0, 10.0]])?.cholesky()?, Tensor::new([[2.0, 0.0], [1.0, 3.0]])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn cholesky(&self) -> Result<Tensor> {
        let stack = Stack::square(self)?;
        stack.map([&[stack.rows; 2]], |_, a, [l]| linalg::cholesky(a, l)).map(|[l]| l)
    }

    /// A permutation, a unit lower and an upper triangular factor, for which `self = p @ l @ u`.
    ///
    /// ```
    /// # use tensorite::*;
    /// let a = Tensor::new([[1.0, 2.0], [2.0, 4.0]])?;
    /// let (p, l, u) = a.lu()?;
    /// assert_eq!(p.mat_mul(&l)?.mat_mul(&u)?, a);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn lu(&self) -> Result<(Tensor, Tensor, Tensor)> {
        let stack @ Stack { rows, columns, .. } = Stack::new(self)?;
        let k = stack.least();
        let [p, l, u] =
            stack.map([&[rows, rows], &[rows, k], &[k, columns]], |_, a, factors| linalg::lu(a, factors))?;
        Ok((stack.or_identity(p)?, l, u))
    }

    /// Orthonormal columns and an upper triangular factor, for which `self = q @ r`. `q` is square if `full`.
    ///
    /// ```
    /// # use tensorite::*;
    /// let (q, r) = Tensor::new([[3f32], [4.0]])?.qr(false)?;
    /// assert_eq!((q.shape(), r.abs()?.item::<f32>()?), (&[2, 1][..], 5.0));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn qr(&self, full: bool) -> Result<(Tensor, Tensor)> {
        let stack @ Stack { rows, columns, .. } = Stack::new(self)?;
        let k = if full { rows } else { stack.least() };
        let [q, r] = stack.map([&[rows, k], &[k, columns]], |_, a, factors| linalg::qr(a, full, factors))?;
        Ok((stack.or_identity(q)?, r))
    }

    /// `self = u @ diag(s) @ vt`, with the singular values largest first. `u` and `vt` are square if `full`.
    ///
    /// ```
    /// # use tensorite::*;
    /// let (u, s, vt) = Tensor::new([[0f32, 2.0, 0.0], [3.0, 0.0, 0.0]])?.svd(false)?;
    /// assert_eq!((u.shape(), s.to_vec::<f32>()?, vt.shape()), (&[2, 2][..], vec![3.0, 2.0], &[2, 3][..]));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn svd(&self, full: bool) -> Result<(Tensor, Tensor, Tensor)> {
        let stack @ Stack { rows, columns, .. } = Stack::new(self)?;
        let (k, [left, right]) = (stack.least(), if full { [rows, columns] } else { [stack.least(); 2] });
        let [u, s, vt] =
            stack.map([&[rows, left], &[k], &[right, columns]], |_, a, factors| linalg::svd(a, full, factors))?;
        Ok((stack.or_identity(u)?, s, stack.or_identity(vt)?))
    }

    /// The `s` of [`svd`](Tensor::svd), which is quicker alone. The first is the spectral norm.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([[3f32, 4.0]])?.singular_values()?, Tensor::new([5f32])?);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias = "svdvals")]
    pub fn singular_values(&self) -> Result<Tensor> {
        let stack = Stack::new(self)?;
        stack.map([&[stack.least()]], |_, a, [s]| linalg::singular_values(a, s)).map(|[s]| s)
    }

    /// The eigenvalues, least first, and the eigenvectors as columns, from the lower triangle of a symmetric matrix.
    ///
    /// ```
    /// # use tensorite::*;
    /// assert_eq!(Tensor::new([[2f32, 1.0], [1.0, 2.0]])?.eigh()?.0, Tensor::new([1f32, 3.0])?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn eigh(&self) -> Result<(Tensor, Tensor)> {
        let stack = Stack::square(self)?;
        stack.map([&[stack.rows], &[stack.rows; 2]], |_, a, results| linalg::eigh(a, results)).map(Into::into)
    }
}
