//! Weights that belong to a model, whatever plans come and go.
//!
//! Each new input shape runs the recipes again. An op on a [`Constant`] gives the same handle every time and is
//! computed only on demand, so a back end finds the form that it packed before without touching the data.

use std::any::Any;
use std::collections::HashMap;
use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};

use smallvec::SmallVec;

use crate::{Array, Op, Result, TensorType, infer};

/// Computes one op on known data.
pub type Evaluate = fn(&Op, &[&Array]) -> Result<Array>;

/// The most ops that wait behind one constant. It bounds the recursion, and the work between two checks of the clock.
const MOST_PENDING_OPS: usize = 32;
/// Data that has been made this many times is kept.
const MOST_LOADS: usize = 3;
/// The packed forms of one constant that can be found again.
const MOST_FORMS: usize = 16;

/// A constant's elements in a layout of some back end.
pub trait Packed: Any + Send + Sync {
    /// Whether it holds every bit of the constant, so that the original need not be kept.
    fn is_lossless(&self) -> bool;

    /// Writes the constant's bytes. Called only on a lossless form.
    fn unpack(&self, bytes: &mut [u8]);
}

/// Fixed data with an identity. Clones share it.
#[derive(Clone)]
pub struct Constant(Arc<Inner>);

struct Inner {
    ty: TensorType,
    derivation: Option<Derivation>,
    /// Set once something has borrowed the data, which then stays.
    kept: OnceLock<Array>,
    storage: Mutex<Storage>,
    /// Its lock is held while a form is made, so that threads that start together make one.
    forms: Mutex<Vec<Arc<dyn Packed>>>,
    /// The living results of ops whose first large operand this is.
    derived: Mutex<HashMap<u64, Weak<Inner>>>,
}

struct Derivation {
    op: Op,
    inputs: SmallVec<[Constant; 2]>,
    evaluate: Evaluate,
    pending_ops: usize,
}

#[derive(Default)]
struct Storage {
    original: Option<Array>,
    /// What took the original's place.
    lossless: Option<Arc<dyn Packed>>,
    loads: usize,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Constant {
    /// Smaller data is folded at once and compared by value, which costs less than keeping track of it.
    pub const LEAST_BYTES: usize = 256;

    /// A new identity for `array`.
    pub fn new(array: Array) -> Constant {
        Constant::with(array.ty().clone(), None, Some(array))
    }

    fn with(ty: TensorType, derivation: Option<Derivation>, original: Option<Array>) -> Constant {
        let storage = Mutex::new(Storage { original, ..Storage::default() });
        let (kept, forms, derived) = Default::default();
        Constant(Arc::new(Inner { ty, derivation, kept, storage, forms, derived }))
    }

    /// The result of an op on constants: the same handle as last time, if that is still in use.
    pub fn derive(op: Op, inputs: &[Constant], evaluate: Evaluate) -> Result<Constant> {
        let ty = infer(&op, &inputs.iter().map(Constant::ty).collect::<SmallVec<[_; 3]>>())?;
        let op = match op {
            Op::Strided(pattern) if pattern.is_contiguous() && ty.count() == inputs[0].ty().count() => {
                Op::Reinterpret(ty.clone())
            }
            op => op,
        };
        if matches!(op, Op::Reinterpret(_)) && ty == *inputs[0].ty() {
            return Ok(inputs[0].clone());
        }
        let mut hasher = DefaultHasher::new();
        (op.name(), ty.shape(), if let Op::Strided(pattern) = &op { pattern.offset } else { 0 }).hash(&mut hasher);
        inputs.iter().try_for_each(|input| input.hash_into(&mut hasher))?;
        let key = hasher.finish();

        let mut derived = lock(&inputs.iter().find(|input| !input.is_small()).unwrap_or(&inputs[0]).0.derived);
        let earlier = derived.get(&key).and_then(Weak::upgrade).map(Constant);
        if let Some(earlier) = earlier.filter(|earlier| earlier.is_result_of(&op, inputs)) {
            return Ok(earlier);
        }
        let pending_ops = inputs.iter().map(Constant::pending_ops).sum::<usize>() + 1;
        let derivation = Derivation { op, inputs: inputs.into(), evaluate, pending_ops };
        if pending_ops > MOST_PENDING_OPS {
            drop(derived);
            return derivation.compute().map(Constant::new);
        }
        let result = Constant::with(ty, Some(derivation), None);
        if derived.len() == derived.capacity() {
            derived.retain(|_, result| result.strong_count() > 0);
        }
        derived.insert(key, Arc::downgrade(&result.0));
        Ok(result)
    }

    fn is_small(&self) -> bool {
        self.ty().byte_len() < Constant::LEAST_BYTES
    }

    fn pending_ops(&self) -> usize {
        self.0.derivation.as_ref().map_or(0, |derivation| derivation.pending_ops)
    }

    fn hash_into(&self, hasher: &mut DefaultHasher) -> Result<()> {
        match self.is_small() {
            true => self.array()?.bytes().hash(hasher),
            false => self.address().hash(hasher),
        }
        Ok(())
    }

    fn is_result_of(&self, op: &Op, inputs: &[Constant]) -> bool {
        self.0.derivation.as_ref().is_some_and(|own| own.op == *op && own.inputs[..] == *inputs)
    }

    /// The element type and shape.
    #[inline]
    pub fn ty(&self) -> &TensorType {
        &self.0.ty
    }

    /// A number that only its clones share, for as long as one lives.
    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// The data, which from now on stays in memory as it is.
    #[inline]
    pub fn array(&self) -> Result<&Array> {
        match self.0.kept.get() {
            Some(array) => Ok(array),
            None => {
                // Other reshapes then share the data, rather than each unpack it.
                self.reshaped().map(Constant::array).transpose()?;
                self.load().map(|array| self.0.kept.get_or_init(|| array))
            }
        }
    }

    /// The data, for a passing use.
    pub fn load(&self) -> Result<Array> {
        let mut storage = lock(&self.0.storage);
        if let Some(array) = self.0.kept.get().or(storage.original.as_ref()) {
            return Ok(array.clone());
        }
        let array = match (&self.0.derivation, &storage.lossless) {
            (Some(derivation), _) => derivation.compute()?,
            (None, form) => {
                let mut array = Array::zeros(self.ty().clone())?;
                form.as_ref().expect("an original gives way only to a lossless form").unpack(array.bytes_mut()?);
                array
            }
        };
        storage.loads += 1;
        if storage.loads >= MOST_LOADS && self.reshaped().is_none() {
            self.0.kept.get_or_init(|| array.clone());
        }
        Ok(array)
    }

    /// The op that gives it, and that op's operands, unless its data came from elsewhere.
    pub fn source(&self) -> Option<(&Op, &[Constant])> {
        self.0.derivation.as_ref().map(|derivation| (&derivation.op, &derivation.inputs[..]))
    }

    /// The constant that has the same bytes under another type.
    fn reshaped(&self) -> Option<&Constant> {
        let Derivation { op, inputs, .. } = self.0.derivation.as_ref()?;
        matches!(op, Op::Reinterpret(_)).then(|| &inputs[0])
    }

    /// The form that `fits`, or else the one that `pack` makes of the data. Reshapes share their forms.
    ///
    /// A lossless form frees the original, unless something else uses that.
    pub fn packed(
        &self,
        fits: &dyn Fn(&dyn Packed) -> bool,
        pack: &mut dyn FnMut(&Array) -> Result<Arc<dyn Packed>>,
    ) -> Result<Arc<dyn Packed>> {
        let owner = std::iter::successors(Some(self), |constant| constant.reshaped()).last().unwrap_or(self);
        let mut forms = lock(&owner.0.forms);
        if let Some(form) = forms.iter().find(|form| fits(&***form)) {
            return Ok(Arc::clone(form));
        }
        let form = pack(&self.load()?)?;
        forms.truncate(MOST_FORMS - 1);
        forms.insert(0, Arc::clone(&form));
        let mut storage = lock(&owner.0.storage);
        if form.is_lossless() && storage.original.take_if(|original| original.buffer().is_unique()).is_some() {
            storage.lossless = Some(Arc::clone(&form));
        }
        Ok(form)
    }
}

impl Derivation {
    fn compute(&self) -> Result<Array> {
        let inputs = self.inputs.iter().map(Constant::load).collect::<Result<SmallVec<[_; 2]>>>()?;
        (self.evaluate)(&self.op, &inputs.iter().collect::<SmallVec<[_; 2]>>())
    }
}

/// Small constants are equal by their bytes, and others by identity.
impl PartialEq for Constant {
    fn eq(&self, other: &Constant) -> bool {
        let same_bytes = || matches!((self.array(), other.array()), (Ok(a), Ok(b)) if a.bytes() == b.bytes());
        Arc::ptr_eq(&self.0, &other.0) || (self.is_small() && self.ty() == other.ty() && same_bytes())
    }
}

impl fmt::Debug for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Constant({})", self.ty())
    }
}

#[cfg(test)]
mod tests {
    use tensorite_buffer::DType;

    use super::*;
    use crate::Unary;

    fn negate(op: &Op, inputs: &[&Array]) -> Result<Array> {
        match op {
            Op::Reinterpret(ty) => Array::new(inputs[0].buffer().clone(), ty.shape()),
            _ => Array::from_vec(inputs[0].buffer().to_vec::<f32>()?.iter().map(|x| -x).collect(), inputs[0].shape()),
        }
    }

    fn ramp() -> Constant {
        Constant::new(Array::from_vec((0..100).map(|x| x as f32).collect(), &[100]).unwrap())
    }

    fn negated(x: &Constant) -> Constant {
        Constant::derive(Op::Unary(Unary::Neg), std::slice::from_ref(x), negate).unwrap()
    }

    struct Reversed(Vec<u8>);

    impl Packed for Reversed {
        fn is_lossless(&self) -> bool {
            true
        }

        fn unpack(&self, bytes: &mut [u8]) {
            bytes.iter_mut().zip(self.0.iter().rev()).for_each(|(to, from)| *to = *from);
        }
    }

    fn pack(constant: &Constant) -> Arc<dyn Packed> {
        let mut reverse = |array: &Array| Ok(Arc::new(Reversed(array.bytes().iter().rev().copied().collect())) as _);
        constant.packed(&|_| true, &mut reverse).unwrap()
    }

    #[test]
    fn an_op_gives_the_same_handle_and_so_the_same_packed_form() {
        let (x, other) = (ramp(), ramp());
        let first = negated(&x);
        assert!(first == negated(&x) && first != negated(&other));
        assert!(Arc::ptr_eq(&pack(&first), &pack(&negated(&x))));
        assert_eq!(first.load().unwrap().buffer().get_as::<f32>(7).unwrap(), -7.0);
    }

    #[test]
    fn an_original_gives_way_to_its_packed_form_and_comes_back() {
        let (x, borrowed) = (ramp(), ramp());
        let square = Op::Reinterpret(TensorType::new(DType::F32, &[10, 10]).unwrap());
        pack(&Constant::derive(square, std::slice::from_ref(&x), negate).unwrap());
        assert!(lock(&x.0.storage).original.is_none());
        let address = borrowed.array().unwrap().bytes().as_ptr();
        pack(&borrowed);
        assert_eq!(borrowed.load().unwrap().bytes().as_ptr(), address);
        assert_eq!(x.array().unwrap().bytes(), borrowed.array().unwrap().bytes());
    }

    #[test]
    fn a_long_chain_does_not_outgrow_the_stack() {
        let last = (0..100_001).fold(ramp(), |x, _| negated(&x));
        assert_eq!(last.load().unwrap().buffer().get_as::<f32>(3).unwrap(), -3.0);
    }
}
