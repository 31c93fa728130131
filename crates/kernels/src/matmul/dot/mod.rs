//! The multiply-accumulate at the heart of the register tile, for each number system and level.
//!
//! One step always takes four bytes of activations: a float, two 16-bit integers or four 8-bit ones.

#[cfg(feature = "emulation")]
mod emulated;
#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(not(target_feature = "simd128"))]
mod portable;
#[cfg(target_feature = "simd128")]
mod wasm;
#[cfg(target_arch = "x86_64")]
mod x86;

use tensorite_cpu::simd::{MAX_LANES, Token};
use tensorite_cpu::{Isa, Level, Simd, if_emulated};

use super::encoding::Encoding;

/// The type of a dot product's float vectors.
pub(crate) type Floats<D> = <<D as Dot>::Simd as Simd>::F;

/// Adds the products of one step of activations and one vector of weights to a vector of sums.
pub(crate) trait Dot: Copy + Send + Sync + 'static {
    type Simd: Simd;
    /// Activations or weights in a register.
    type Operand: Copy;
    type Sum: Copy;
    /// Whether the sums are floats, which need no scaling.
    const FLOAT: bool = false;
    /// The registers that [`Dot::accumulate`] needs besides its operands.
    const TEMPORARIES: usize = 2;
    /// With 32 registers, the pixels in a tile that is one to four vectors wide: 4, 6 or 8.
    const HEIGHTS: [usize; 4] = [8, 8, 8, 6];
    /// Bytes of weights in a vector.
    const WEIGHT_BYTES: usize = 4 * Self::Simd::LANES;
    /// How many steps eight 4-bit weights make, or 0 if [`Dot::unpack_int4`] is of no use.
    const INT4_STEPS: usize = 0;
    /// Whether a product can take its step from any lane of a vector, which [`Dot::weights`] then loads for four steps.
    const BY_LANE: bool = false;

    fn simd(self) -> Self::Simd;

    /// Runs `body` compiled for the instructions that this product needs.
    #[inline(always)]
    fn enter<R>(self, body: impl FnOnce() -> R) -> R {
        self.simd().enter(body)
    }

    /// # Safety
    /// `from` is readable for a vector.
    unsafe fn bias(self, from: *const u8) -> Self::Sum;
    /// # Safety
    /// `from` is readable for `WEIGHT_BYTES`.
    unsafe fn weights(self, from: *const u8) -> Self::Operand;
    fn broadcast(self, step: i32) -> Self::Operand;
    fn accumulate(self, sum: Self::Sum, activations: Self::Operand, weights: Self::Operand) -> Self::Sum;
    /// Where [`Dot::BY_LANE`] holds: as [`Dot::accumulate`], with the step in a constant `lane` of `steps`.
    fn accumulate_lane(self, sum: Self::Sum, steps: Self::Operand, _lane: usize, weights: Self::Operand) -> Self::Sum {
        self.accumulate(sum, steps, weights)
    }
    /// The sums as the nearest floats.
    fn floats(self, sum: Self::Sum) -> Floats<Self>;

    /// Signed 4-bit weights, each plus 8: from every byte or word of `packed`, the one at position `step`.
    fn unpack_int4(self, packed: Self::Operand, _step: usize) -> Self::Operand {
        packed
    }

    /// An integer in every sum.
    #[inline(always)]
    fn sums_of(self, value: i32) -> Self::Sum {
        // SAFETY: the array holds a whole vector.
        unsafe { self.bias([value; MAX_LANES].as_ptr().cast()) }
    }
}

/// How integer weights are stored, and so which activations they meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(target_arch = "aarch64"), allow(dead_code, reason = "each level has only some"))]
pub(crate) enum Storage {
    /// Pairs of `i16`.
    Words,
    /// Pairs of `i8`, widened as they are read: half the memory, for weights that are read only a few times.
    NarrowWords,
    /// Four `i8`.
    Bytes,
    /// Four `i8` that meet signed activations, as Arm's do.
    SignedBytes,
    /// Four `i8`, whose pairs of one sign sum to at most 128 in size, so that 16-bit partial sums cannot saturate.
    BoundedBytes,
    /// Words for Arm, whose widening multiplies want a vector's first weights and then its second ones.
    SplitWords,
    /// Signed bytes for Arm without `sdot`: a vector's first pairs and then its second ones. None is -128, so that two
    /// products fit in 16 bits.
    SplitBytes,
    /// Eight `i8` that meet signed activations, for Arm's matrix instruction. They have a tile of their own.
    Octets,
}

impl Storage {
    /// Products in one step.
    pub fn group(self) -> usize {
        match self {
            Storage::Words | Storage::NarrowWords | Storage::SplitWords => 2,
            Storage::Bytes | Storage::SignedBytes | Storage::BoundedBytes | Storage::SplitBytes => 4,
            Storage::Octets => 8,
        }
    }

    /// The size of one weight.
    pub fn weight_bytes(self) -> usize {
        if matches!(self, Storage::Words | Storage::SplitWords) { 2 } else { 1 }
    }

    pub fn activations(self) -> Encoding {
        let signed = !matches!(self, Storage::Bytes | Storage::BoundedBytes);
        if self.group() == 2 { Encoding::Word } else { Encoding::Byte { signed } }
    }

    /// Whether each vector holds the even 16-bit halves of its steps, and then the odd ones.
    pub fn is_split(self) -> bool {
        cfg!(target_arch = "aarch64") && matches!(self, Storage::SplitWords | Storage::SplitBytes)
    }

    /// The level's storage for any weights.
    pub fn words_for(isa: Isa) -> Storage {
        match isa.level() {
            #[cfg(target_arch = "aarch64")]
            Level::Neon => Storage::SplitWords,
            _ => Storage::Words,
        }
    }

    /// The level's storage for four products a step, if it has one, and how much faster than words that is.
    pub fn bytes_for(isa: Isa) -> Option<(Storage, f32)> {
        match isa.level() {
            Level::Portable => None,
            #[cfg(target_arch = "aarch64")]
            Level::Neon => {
                Some(if isa.has_byte_dot() { (Storage::SignedBytes, 4.0) } else { (Storage::SplitBytes, 1.5) })
            }
            #[cfg(target_feature = "simd128")]
            Level::Wasm => wasm::bytes().filter(|_| isa.has_byte_dot()),
            #[allow(unreachable_patterns)] // other targets have no other level
            _ => Some(if isa.has_byte_dot() { (Storage::Bytes, 2.0) } else { (Storage::BoundedBytes, 4.0 / 3.0) }),
        }
    }
}

/// Makes something of a [`Dot`] whose type is known only at run time.
pub(crate) trait FromDot {
    fn from_dot<D: Dot>(dot: D) -> Self;
}

pub(crate) fn of_floats<T: FromDot>(isa: Isa) -> T {
    match Token::of(isa) {
        #[cfg(not(target_feature = "simd128"))]
        Token::Portable(simd) => T::from_dot(Float(simd)),
        #[cfg(target_feature = "simd128")]
        Token::Wasm(simd) => T::from_dot(Float(simd)),
        #[cfg(target_arch = "x86_64")]
        Token::Avx2(simd) => T::from_dot(Float(simd)),
        #[cfg(target_arch = "x86_64")]
        Token::Avx512(simd) => T::from_dot(Float(simd)),
        #[cfg(target_arch = "aarch64")]
        Token::Neon(simd) => T::from_dot(neon::Float(simd)),
        Token::Emulated(simd) => if_emulated!(simd, T::from_dot(Float(simd))),
    }
}

/// `storage` is what [`Storage::words_for`] or [`Storage::bytes_for`] gives, or narrow words off the portable level and Arm.
pub(crate) fn of_integers<T: FromDot>(isa: Isa, storage: Storage) -> T {
    match Token::of(isa) {
        Token::Emulated(simd) => if_emulated!(simd, emulated::choose(simd, storage, isa.has_byte_dot())),
        #[cfg(all(target_arch = "x86_64", feature = "emulation"))]
        Token::Avx2(simd) if isa.is_emulated() => emulated::with_vnni(simd, storage),
        #[cfg(target_feature = "simd128")]
        Token::Wasm(simd) => wasm::choose(simd, storage),
        #[cfg(not(target_feature = "simd128"))]
        Token::Portable(_) => {
            assert_eq!(storage, Storage::Words);
            T::from_dot(portable::PortableWords)
        }
        #[cfg(target_arch = "x86_64")]
        Token::Avx2(simd) => x86::avx2::choose(simd, storage, isa.has_byte_dot()),
        #[cfg(target_arch = "x86_64")]
        Token::Avx512(simd) => x86::avx512::choose(simd, storage, isa.has_byte_dot()),
        #[cfg(target_arch = "aarch64")]
        Token::Neon(simd) => neon::choose(simd, storage, isa.has_byte_dot()),
    }
}

#[derive(Clone, Copy)]
struct Float<S>(S);

impl<S: Simd> Dot for Float<S> {
    type Simd = S;
    type Operand = S::F;
    type Sum = S::F;
    const FLOAT: bool = true;

    #[inline(always)]
    fn simd(self) -> S {
        self.0
    }

    #[inline(always)]
    unsafe fn bias(self, from: *const u8) -> S::F {
        // SAFETY: the caller vouches for the pointer.
        unsafe { self.0.load(from.cast()) }
    }

    #[inline(always)]
    unsafe fn weights(self, from: *const u8) -> S::F {
        // SAFETY: the caller vouches for the pointer.
        unsafe { self.0.load(from.cast()) }
    }

    #[inline(always)]
    fn broadcast(self, step: i32) -> S::F {
        self.0.splat(f32::from_bits(step as u32))
    }

    #[inline(always)]
    fn accumulate(self, sum: S::F, activations: S::F, weights: S::F) -> S::F {
        self.0.mul_add(activations, weights, sum)
    }

    #[inline(always)]
    fn floats(self, sum: S::F) -> S::F {
        sum
    }
}
