//! Reading and writing a buffer's elements with conversion.

use tensorite_cpu::{Isa, Pool};

use crate::{Buffer, CastMode, DType, Element, Error, Result, Scalar, afford, cast_bytes, element};

fn cast_on_all_cores(
    from: DType,
    source: &[u8],
    to: DType,
    target: &mut [u8],
    count: usize,
    mode: CastMode,
) -> Result<()> {
    cast_bytes(Isa::current(), Pool::global(), from, source, to, target, count, mode)
}

impl Buffer {
    /// `values` converted to `dtype` by the rules of [`CastMode::Default`].
    pub fn from_slice<T: Element>(dtype: DType, values: &[T]) -> Result<Buffer> {
        let mut buffer = Buffer::for_overwrite(dtype, values.len())?;
        buffer.copy_from_slice(values)?;
        Ok(buffer)
    }

    /// Overwrites every element with the same number of `values`, converted by the rules of [`CastMode::Default`].
    pub fn copy_from_slice<T: Element>(&mut self, values: &[T]) -> Result<()> {
        self.overwrite(T::DTYPE, bytemuck::cast_slice(values), values.len(), CastMode::Default)
    }

    fn overwrite(&mut self, from: DType, source: &[u8], count: usize, mode: CastMode) -> Result<()> {
        if count != self.len() {
            return Err(Error::LengthMismatch { expected: self.len(), actual: count });
        }
        cast_on_all_cores(from, source, self.dtype(), self.as_bytes_mut()?, count, mode)
    }

    /// The elements converted to `T` by the rules of [`CastMode::Default`].
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        let mut values = Vec::new();
        afford(self.len(), size_of::<T>())?;
        values.try_reserve_exact(self.len()).map_err(|_| Error::Allocation { dtype: T::DTYPE, len: self.len() })?;
        values.resize(self.len(), T::default());
        // SAFETY: a cast to bool writes 0 or 1.
        let target = unsafe { element::bytes_mut(&mut values) };
        cast_on_all_cores(self.dtype(), self.as_bytes(), T::DTYPE, target, self.len(), CastMode::Default)?;
        Ok(values)
    }

    /// The elements as another type. A cast to the buffer's own type shares its memory.
    pub fn cast(&self, dtype: DType, mode: CastMode) -> Result<Buffer> {
        if dtype == self.dtype() && dtype != DType::Bool {
            return Ok(self.clone());
        }
        let mut target = Buffer::for_overwrite(dtype, self.len())?;
        self.cast_into(&mut target, mode)?;
        Ok(target)
    }

    /// Casts into a buffer of the same length. If a checked cast fails, part of `target` has been written.
    pub fn cast_into(&self, target: &mut Buffer, mode: CastMode) -> Result<()> {
        if (self.dtype(), target.dtype(), self.len()) == (DType::String, DType::String, target.len()) {
            *target = self.clone();
            return Ok(());
        }
        target.overwrite(self.dtype(), self.as_bytes(), self.len(), mode)
    }

    fn check_index(&self, index: usize) -> Result<()> {
        if index < self.len() { Ok(()) } else { Err(Error::IndexOutOfRange { index, len: self.len() }) }
    }

    /// One element of a numeric buffer.
    pub fn get(&self, index: usize) -> Result<Scalar> {
        self.check_index(index)?;
        Scalar::decode(self.dtype(), self.as_bytes(), index)
            .ok_or(Error::Unsupported { operation: "read a number from", dtype: self.dtype() })
    }

    /// One element, converted to `T` by the rules of [`CastMode::Default`].
    pub fn get_as<T: Element>(&self, index: usize) -> Result<T> {
        self.get(index).map(Scalar::to)
    }

    fn encode(&self, value: Scalar) -> Result<[u8; 16]> {
        match self.dtype() {
            dtype @ DType::String => Err(Error::Unsupported { operation: "write a number to", dtype }),
            dtype => Ok(value.encode(dtype)),
        }
    }

    /// Sets one element, converting by the rules of [`CastMode::Default`].
    pub fn put(&mut self, index: usize, value: impl Into<Scalar>) -> Result<()> {
        self.check_index(index)?;
        let (encoded, bits) = (self.encode(value.into())?, self.dtype().bits());
        write_element(self.as_bytes_mut()?, bits, index, &encoded);
        Ok(())
    }

    /// Sets every element, converting by the rules of [`CastMode::Default`].
    pub fn fill(&mut self, value: impl Into<Scalar>) -> Result<()> {
        self.fill_with(self.encode(value.into())?)
    }

    fn fill_with(&mut self, encoded: [u8; 16]) -> Result<()> {
        let (bits, len) = (self.dtype().bits(), self.len());
        let mut pattern = [0; 16];
        (0..128 / bits).for_each(|index| write_element(&mut pattern, bits, index, &encoded));
        let bytes = self.as_bytes_mut()?;
        let (blocks, rest) = bytes.as_chunks_mut();
        blocks.fill(pattern);
        rest.copy_from_slice(&pattern[..rest.len()]);
        if let (Some(last), used @ 1..) = (bytes.last_mut(), len % 8 * bits % 8) {
            *last &= (1 << used) - 1;
        }
        Ok(())
    }

    /// Copies `count` elements of `source`, converting by the rules of [`CastMode::Default`].
    ///
    /// `to` and `from` each give a first index and a stride. Nothing is written if an index is out of range.
    ///
    /// ```
    /// # use tensorite_buffer::{Buffer, DType};
    /// let mut even = Buffer::zeros(DType::I32, 5)?;
    /// even.copy_strided((0, 2), &Buffer::from_vec(vec![1.5, 2.5, 3.5]), (2, -1), 3)?;
    /// assert_eq!(even.as_slice::<i32>()?, [3, 0, 2, 0, 1]);
    /// # Ok::<(), tensorite_buffer::Error>(())
    /// ```
    pub fn copy_strided(
        &mut self,
        to: (usize, isize),
        source: &Buffer,
        from: (usize, isize),
        count: usize,
    ) -> Result<()> {
        if self.dtype() == DType::String || source.dtype() == DType::String {
            return Err(Error::Unsupported { operation: "make a strided copy of", dtype: DType::String });
        }
        let Some(steps) = count.checked_sub(1) else { return Ok(()) };
        for (buffer, (first, stride)) in [(&*self, to), (source, from)] {
            let last = first as i128 + steps as i128 * stride as i128;
            buffer.check_index(first)?;
            if !(0..buffer.len() as i128).contains(&last) {
                return Err(Error::BadStride { first, stride, count, len: buffer.len() });
            }
        }
        let at = |(first, stride): (usize, isize), step: usize| first.wrapping_add(step.wrapping_mul(stride as usize));
        // With a target stride of zero only the last write counts.
        let steps = if to.1 == 0 { steps..count } else { 0..count };
        let (Some(source_size), Some(size)) = (source.dtype().size(), self.dtype().size()) else {
            return steps.into_iter().try_for_each(|step| self.put(at(to, step), source.get(at(from, step))?));
        };
        const CHUNK: usize = 128;
        let (dtype, bytes, target) = (self.dtype(), source.as_bytes(), self.as_bytes_mut()?);
        let (mut gathered, mut converted) = ([0; CHUNK * 16], [0; CHUNK * 16]);
        for start in steps.step_by(CHUNK) {
            let n = CHUNK.min(count - start);
            let (gathered, converted) = (&mut gathered[..n * source_size], &mut converted[..n * size]);
            for (step, element) in (start..).zip(gathered.chunks_exact_mut(source_size)) {
                element.copy_from_slice(&bytes[at(from, step) * source_size..][..source_size]);
            }
            cast_on_all_cores(source.dtype(), gathered, dtype, converted, n, CastMode::Default)?;
            for (step, element) in (start..).zip(converted.chunks_exact(size)) {
                target[at(to, step) * size..][..size].copy_from_slice(element);
            }
        }
        Ok(())
    }
}

fn write_element(bytes: &mut [u8], bits: usize, index: usize, encoded: &[u8; 16]) {
    if bits >= 8 {
        return bytes[index * (bits / 8)..][..bits / 8].copy_from_slice(&encoded[..bits / 8]);
    }
    let (byte, shift) = (&mut bytes[index / (8 / bits)], index % (8 / bits) * bits);
    *byte = *byte & !(((1 << bits) - 1) << shift) | encoded[0] << shift;
}
