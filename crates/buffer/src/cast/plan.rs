//! Which loops a cast needs, and running them.

use std::mem::MaybeUninit;

use tensorite_cpu::Isa;

use super::loops::{self, Bounds, Check, Loop, Run};
use super::stream;
use crate::CastMode;
use crate::DType::{self, *};

/// Elements that pass through the scratch blocks at a time.
const CHUNK: usize = 256;
const MOST_STEPS: usize = 5;
/// From this much traffic on, a cast waits for memory rather than for arithmetic.
const UNCACHED_BYTES: usize = 2 << 20;

/// With this much traffic, the target would leave every cache before it is read, so it is written past them.
const STREAMED_BYTES: usize = 144 << 20;

/// Room for a chunk of the widest machine type.
#[repr(align(64))]
struct Scratch(MaybeUninit<[u64; CHUNK]>);

/// The steps from one numeric type to another.
pub(crate) struct Plan {
    isa: Isa,
    from: DType,
    to: DType,
    steps: [Loop; MOST_STEPS],
    len: usize,
    /// The test of a checked cast, and how many steps come before it.
    check: Option<(usize, Check)>,
    /// The limits of the one step that clamps or checks.
    bounds: Bounds,
}

pub(super) fn real_part(complex: DType) -> DType {
    if complex == C64 { F32 } else { F64 }
}

impl Plan {
    /// Neither type may be a string, and at most one may be complex.
    #[inline]
    pub(crate) fn new(isa: Isa, from: DType, to: DType, mode: CastMode) -> Plan {
        let steps = [loops::copy(8); MOST_STEPS];
        let mut plan = Plan { isa, from, to, steps, len: 0, check: None, bounds: Bounds::default() };
        if to == Bool {
            let tested = if from.is_packed() { plan.decode(from) } else { from };
            plan.push(loops::non_zero(tested));
        } else if from != to || from.is_packed() {
            let machine = plan.decode(from);
            if mode == CastMode::Checked {
                plan.check(machine);
            }
            if to.is_integer() { plan.convert_to_integer(machine, mode) } else { plan.convert_to_float(machine) }
        }
        if plan.len == 0 || plan.check.is_some_and(|(before, _)| before == plan.len) {
            plan.push(loops::copy(to.bits()));
        }
        plan
    }

    /// Goes on from an integer type of whole bytes to a narrower one, by dropping the high bits.
    pub(super) fn then_wrap(mut self, to: DType) -> Plan {
        let machine = std::mem::replace(&mut self.to, to);
        self.convert_to_integer(machine, CastMode::Wrap);
        self
    }

    fn push(&mut self, step: Loop) {
        self.steps[self.len] = step;
        self.len += 1;
    }

    /// Pushes `step`, or one that does the same faster at this level.
    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
    fn push_best(&mut self, from: DType, to: DType, step: Loop) {
        #[cfg(target_arch = "x86_64")]
        let step = match self.isa.level() {
            tensorite_cpu::Level::Avx2 => super::avx2::convert(from, to).unwrap_or(step),
            // Clamping doubles first costs more than wider vectors save.
            tensorite_cpu::Level::Avx512 if from == F64 && to != I64 => super::avx2::convert(from, to).unwrap_or(step),
            _ => step,
        };
        self.push(step);
    }

    /// Makes the source a type that the processor computes in, without changing its value.
    fn decode(&mut self, from: DType) -> DType {
        let (step, machine) = match from {
            Bool => (loops::non_zero(U8), U8),
            I4 | I2 => (loops::unpack(from), I8),
            U4 => (loops::unpack(from), U8),
            F16 | BF16 | F8E4M3 | F8E5M2 => (loops::widen_float(self.isa, from), F32),
            C64 | C128 => (loops::drop_imaginary(from), real_part(from)),
            _ => return from,
        };
        self.push(step);
        machine
    }

    fn check(&mut self, machine: DType) {
        // The greatest magnitude that rounds to a finite number.
        let limit = match self.to {
            F8E4M3 => 464.0,
            F8E5M2 => 61440f64.next_down(),
            F16 => 65520f64.next_down(),
            BF16 => f64::from(f32::from_bits(0x7f7f_8000)).next_down(),
            F32 | C64 => (f64::from(f32::MAX) + 2f64.powi(103)).next_down(),
            _ => f64::MAX,
        };
        let range = self.to.integer_range();
        let (test, bounds) = match (machine.is_integer(), range) {
            (true, _) => {
                let (low, high) = range.unwrap_or((-limit as i128, limit as i128));
                (loops::integers_within(machine), Bounds::integers(machine, low, high))
            }
            (false, Some((low, high))) => {
                let (below, above) = ((low - 1) as f64, (high + 1) as f64);
                // One less than the least i64 is not an f64, and rounds back to that least value.
                let low = if self.to == I64 { below } else { below.next_up() };
                (loops::floats_within(machine), Bounds::floats(low, above.next_down()))
            }
            (false, None) => {
                let allowed_again = if self.to == F8E4M3 { f64::NAN } else { f64::INFINITY };
                (loops::floats_fit(machine), Bounds::floats(limit, allowed_again))
            }
        };
        (self.check, self.bounds) = (Some((self.len, test)), bounds);
    }

    fn convert_to_integer(&mut self, mut machine: DType, mode: CastMode) {
        let to = self.to;
        let whole = match to {
            I4 | I2 => I8,
            U4 => U8,
            _ => to,
        };
        let mut clamp = mode == CastMode::Saturate;
        if machine.is_float() && mode == CastMode::Wrap {
            let (step, wrapped) = loops::wrap_float(machine, whole.bits());
            self.push(step);
            machine = wrapped;
        } else if machine.is_float() {
            self.push_best(machine, whole, loops::saturate_float(machine, whole));
            (machine, clamp) = (whole, mode != CastMode::Checked);
        }
        if let (true, Some((low, high)), Some((least, most))) = (clamp, to.integer_range(), machine.integer_range())
            && (least < low || most > high)
        {
            self.bounds = Bounds::integers(machine, low, high);
            self.push(loops::clamp(machine));
        }
        if machine.bits() != whole.bits() {
            self.push_best(machine, whole, loops::resize_integer(machine, whole.bits()));
        }
        if to.is_packed() {
            self.push(loops::pack(to));
        }
    }

    fn convert_to_float(&mut self, machine: DType) {
        let to = self.to;
        if to.bits() >= 32 {
            let real = if to.is_complex() { real_part(to) } else { to };
            if machine != real {
                self.push_best(machine, real, loops::nearest_float(machine, real));
            }
            if to.is_complex() {
                self.push(loops::add_imaginary(to));
            }
            return;
        }
        if (machine.bits(), to.bits()) == (8, 16) {
            return self.push(loops::byte_to_half(machine, to));
        }
        // A source that f32 cannot hold is rounded to odd on the way, so that the last step is the only real
        // rounding. Integers that large overflow every narrow float but bfloat16 anyway.
        if machine == F64 || (to == BF16 && machine.is_integer() && machine.bits() >= 32) {
            self.push_best(machine, BF16, loops::odd_f32(machine));
        } else if machine != F32 {
            self.push_best(machine, F32, loops::nearest_float(machine, F32));
        }
        self.push(loops::narrow_float(self.isa, to));
    }

    /// Casts `count` elements; the error is the index of the first that fails the check.
    #[inline]
    pub(crate) fn run(&self, source: &[u8], target: &mut [u8], count: usize) -> Result<(), usize> {
        assert!(self.from.byte_len(count).is_some_and(|needed| needed <= source.len()));
        assert!(self.to.byte_len(count).is_some_and(|needed| needed <= target.len()));
        let mut scratch = [Scratch(MaybeUninit::uninit()), Scratch(MaybeUninit::uninit())];
        let scratch = scratch.each_mut().map(|block| block.0.as_mut_ptr().cast::<u8>());
        let traffic = count / 8 * (self.from.bits() + self.to.bits());
        let uncached = traffic >= UNCACHED_BYTES;
        let streamed = traffic >= STREAMED_BYTES && stream::suits(target) && self.to.bits() <= 64;
        let chunk = match (self.from.bits(), self.to.bits()) {
            _ if self.len == 1 && self.check.is_none() && !uncached => count,
            // Short turns let reading and writing overlap.
            (64.., 32..) | (32.., 64..) if streamed => CHUNK / 4,
            (64.., _) | (_, 64..) if uncached => CHUNK / 2,
            _ => CHUNK,
        };
        let _fence = streamed.then(stream::Fence::default);
        let mut done = 0;
        while done < count {
            let count = chunk.min(count - done);
            let mut from = source[done / 8 * self.from.bits()..].as_ptr();
            let end = target[done / 8 * self.to.bits()..].as_mut_ptr();
            if uncached {
                stream::prefetch_after(from, chunk / 8 * self.from.bits());
                stream::prefetch_after(end, if streamed { 0 } else { chunk / 8 * self.to.bits() });
            }
            for (index, step) in self.steps[..self.len].iter().enumerate() {
                let to = if index + 1 == self.len && !(streamed && count == chunk) { end } else { scratch[index % 2] };
                let run = Run { isa: self.isa, from, to, count, bounds: self.bounds };
                // SAFETY: each step reads the type that the one before wrote. The ends have room by the assertions,
                // and a scratch block holds a chunk of any machine type.
                unsafe {
                    if let Some((_, passes)) = self.check.filter(|&(before, _)| before == index)
                        && !passes(&run)
                    {
                        let failing = (1..count).find(|&count| !passes(&Run { count, ..run })).unwrap_or(count);
                        return Err(done + failing - 1);
                    }
                    step(&run);
                }
                from = to;
            }
            if from != end {
                // SAFETY: the last step left a whole chunk in scratch, and whole chunks keep the target aligned.
                unsafe { stream::write(from, end, chunk / 8 * self.to.bits()) };
            }
            done += count;
        }
        Ok(())
    }
}
