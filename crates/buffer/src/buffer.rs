//! The buffer: how one is made, shared and borrowed.

use std::fmt;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::ptr::NonNull;
use std::sync::Arc;

use tensorite_cpu::sys;

use crate::storage::{KeepAlive, OVERHEAD, Storage};
use crate::{Charge, DType, Element, Error, Result, strings};

/// The order of the bytes within each number.
///
/// ```
/// # use tensorite_buffer::{Buffer, ByteOrder, DType};
/// let buffer = Buffer::from_bytes(DType::U16, &[1, 2], ByteOrder::Big)?;
/// assert_eq!(buffer.as_slice::<u16>()?, [0x0102]);
/// # Ok::<(), tensorite_buffer::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ByteOrder {
    /// Least significant first, as in memory.
    #[default]
    Little,
    /// Most significant first, as Java writes.
    Big,
}

/// A flat run of elements of one [`DType`].
///
/// Clones and views share memory, and behave as copies: the first write to shared or read-only memory copies it.
///
/// ```
/// # use tensorite_buffer::{Buffer, DType};
/// let mut ints = Buffer::from_slice(DType::I32, &[1.9, -2.5, 3e10])?;
/// assert_eq!(ints.as_slice::<i32>()?, [1, -2, i32::MAX]);
/// let before = ints.clone();
/// ints.put(0, 7.5)?;
/// assert_eq!((ints.get_as::<i32>(0)?, before.get_as::<i32>(0)?), (7, 1));
/// assert!(ints.as_slice::<f32>().is_err());
/// # Ok::<(), tensorite_buffer::Error>(())
/// ```
#[derive(Clone)]
pub struct Buffer {
    storage: Storage,
    /// Aligned for `dtype`, and valid for `bytes` while `storage` lives.
    data: NonNull<u8>,
    bytes: usize,
    len: usize,
    dtype: DType,
}

// SAFETY: the memory is written only through `&mut self` of its sole sharer.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}

/// Gives so many bytes, and their address.
type Allocator = fn(usize, Charge) -> Option<(Storage, NonNull<u8>)>;

/// The number of elements in `bytes`. Packed types fill every byte.
fn element_count(dtype: DType, bytes: &[u8]) -> Result<usize> {
    match dtype.size() {
        Some(size) if bytes.len().is_multiple_of(size) => Ok(bytes.len() / size),
        Some(_) => Err(Error::PartialElement { dtype, bytes: bytes.len() }),
        None if dtype == DType::String => strings::Strings::parse(bytes).map(|strings| strings.len()),
        None => Ok(bytes.len().saturating_mul(8 / dtype.bits())),
    }
}

impl ByteOrder {
    /// Turns `dtype` elements from this order to that of memory, or back.
    #[doc(hidden)]
    pub fn swap(self, dtype: DType, bytes: &mut [u8]) {
        match if self == ByteOrder::Big { dtype.alignment() } else { 1 } {
            2 => bytes.as_chunks_mut().0.iter_mut().for_each(|x| *x = u16::from_be_bytes(*x).to_le_bytes()),
            4 => bytes.as_chunks_mut().0.iter_mut().for_each(|x| *x = u32::from_be_bytes(*x).to_le_bytes()),
            8 => bytes.as_chunks_mut().0.iter_mut().for_each(|x| *x = u64::from_be_bytes(*x).to_le_bytes()),
            _ => {}
        }
    }
}

impl Buffer {
    /// `len` zeros, or empty strings, aligned to 64 bytes. The system zeroes a large buffer as it is touched.
    #[inline]
    pub fn zeros(dtype: DType, len: usize) -> Result<Buffer> {
        Buffer::allocate(dtype, len, Storage::zeroed)
    }

    /// As [`Buffer::zeros`], but with arbitrary contents: quicker when every element is about to be written.
    #[doc(hidden)]
    #[inline]
    pub fn for_overwrite(dtype: DType, len: usize) -> Result<Buffer> {
        Buffer::allocate(dtype, len, Storage::recycled)
    }

    /// As [`Buffer::zeros`], for a buffer that is about to be filled and whose memory should not be kept for reuse.
    #[doc(hidden)]
    pub fn populated_zeros(dtype: DType, len: usize) -> Result<Buffer> {
        let mut buffer = Buffer::zeros(dtype, len)?;
        sys::populate_pages(buffer.as_bytes_mut()?);
        Ok(buffer)
    }

    /// As [`Buffer::zeros`], for a buffer of which little may be used: only the pages that are written take memory.
    #[doc(hidden)]
    pub fn untouched_zeros(dtype: DType, len: usize) -> Result<Buffer> {
        Buffer::allocate(dtype, len, Storage::untouched)
    }

    #[inline]
    fn allocate(dtype: DType, len: usize, source: Allocator) -> Result<Buffer> {
        if dtype == DType::String {
            return strings::empty(len);
        }
        let bytes = dtype.byte_len(len).unwrap_or(usize::MAX);
        match source(bytes, Charge::before_allocating(bytes.saturating_add(OVERHEAD))?) {
            Some((storage, data)) => Ok(Buffer { storage, data, bytes, len, dtype }),
            None => Err(Error::Allocation { dtype, len }),
        }
    }

    /// Takes over a vector without copying it.
    pub fn from_vec<T: Element>(mut values: Vec<T>) -> Buffer {
        let (len, bytes) = (values.len(), size_of_val(values.as_slice()));
        // SAFETY: a vector's pointer is never null. Moving the vector leaves its elements in place.
        let data = unsafe { NonNull::new_unchecked(values.as_mut_ptr().cast()) };
        Buffer { storage: Storage::foreign(Box::new(values), true, bytes), data, bytes, len, dtype: T::DTYPE }
    }

    /// Copies raw bytes. Strings are in TFLite's layout, whatever the order.
    pub fn from_bytes(dtype: DType, bytes: &[u8], order: ByteOrder) -> Result<Buffer> {
        let mut buffer = Buffer::copy_of(dtype, element_count(dtype, bytes)?, bytes)?;
        order.swap(dtype, buffer.as_bytes_mut()?);
        Ok(buffer)
    }

    fn copy_of(dtype: DType, len: usize, bytes: &[u8]) -> Result<Buffer> {
        let charge = Charge::before_allocating(bytes.len() + OVERHEAD)?;
        let (storage, data) = Storage::recycled(bytes.len(), charge).ok_or(Error::Allocation { dtype, len })?;
        // SAFETY: the new memory has room for `bytes`.
        unsafe { data.as_ptr().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(Buffer { storage, data, bytes: bytes.len(), len, dtype })
    }

    /// Wraps another's bytes, read-only and without a copy, and keeps their owner alive.
    ///
    /// Misaligned bytes are an error; wrap them as `U8` and [`reinterpret`](Buffer::reinterpret) to allow a copy.
    pub fn from_owner(dtype: DType, owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Buffer> {
        // Unlike a box, an `Arc` can be moved while pointers into it are held.
        let owner = Arc::new(owner);
        let bytes = NonNull::from((*owner).as_ref());
        // SAFETY: the bytes were borrowed from the owner, which no one can now change or move.
        unsafe { Buffer::wrap(dtype, bytes.cast(), bytes.len(), Storage::foreign(Box::new(owner), false, 0)) }
    }

    /// Wraps `byte_len` bytes of writable foreign memory without a copy, and keeps `owner` alive.
    ///
    /// # Safety
    /// The bytes must be initialised and stay valid for reads and writes until `owner` is dropped. Nothing else
    /// may write them while a buffer's contents are borrowed, or read them while they are mutably borrowed.
    pub unsafe fn from_raw_parts(
        dtype: DType,
        data: NonNull<u8>,
        byte_len: usize,
        owner: impl Send + Sync + 'static,
    ) -> Result<Buffer> {
        // SAFETY: by this function's contract.
        unsafe { Buffer::wrap(dtype, data, byte_len, Storage::foreign(Box::new(owner), true, 0)) }
    }

    /// `data` must be readable for `bytes` while `storage` lives.
    unsafe fn wrap(dtype: DType, data: NonNull<u8>, bytes: usize, storage: Storage) -> Result<Buffer> {
        let raw = Buffer { storage, data, bytes, len: bytes, dtype: DType::U8 };
        if bytes > 0 && !raw.is_aligned_for(dtype) {
            return Err(Error::Misaligned { dtype, alignment: dtype.alignment() });
        }
        raw.reinterpret(dtype)
    }

    /// Maps a file into memory as read-only `U8` elements. The file must not be changed while it is mapped.
    pub fn map_file(path: impl AsRef<Path>) -> Result<Buffer> {
        fn map(path: &Path) -> io::Result<memmap2::Mmap> {
            // Checked before opening, which would wait forever on a pipe with no writer.
            match path.metadata()? {
                found if found.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
                found if !found.is_file() => Err(io::Error::other("not a regular file")),
                // SAFETY: as with every mapping, this relies on the file staying as it is, which is documented.
                _ => unsafe { memmap2::Mmap::map(&File::open(path)?) },
            }
        }
        let path = path.as_ref();
        Buffer::from_owner(DType::U8, map(path).map_err(|cause| Error::Io { path: path.into(), cause })?)
    }

    /// The type of the elements.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Whether a write happens in place: the memory is writable and no other buffer shares it.
    #[inline]
    pub fn is_unique(&self) -> bool {
        self.storage.is_unique()
    }

    /// Whether both are views or clones of one allocation.
    pub fn shares_memory(&self, other: &Buffer) -> bool {
        self.storage.is_same(&other.storage)
    }

    /// A handle that keeps the memory valid but is no sharer: writes through this buffer stay in place.
    #[doc(hidden)]
    pub fn keep_alive(&self) -> KeepAlive {
        self.storage.keep_alive()
    }

    /// The address of the first byte. Write through it only while the buffer [`is_unique`](Buffer::is_unique).
    #[doc(hidden)]
    #[inline]
    pub fn as_ptr(&self) -> *mut u8 {
        self.data.as_ptr()
    }

    /// The raw bytes, little-endian.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        // SAFETY: by the invariant of `data`.
        unsafe { std::slice::from_raw_parts(self.data.as_ptr(), self.bytes) }
    }

    /// The raw bytes, to be written. Shared or read-only memory is copied first.
    #[inline]
    pub fn as_bytes_mut(&mut self) -> Result<&mut [u8]> {
        if !self.is_unique() {
            *self = self.duplicate()?;
        }
        // SAFETY: the memory is writable and this is its only sharer.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.data.as_ptr(), self.bytes) })
    }

    /// A copy of the raw bytes in either order.
    pub fn to_bytes(&self, order: ByteOrder) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(self.bytes).map_err(|_| Error::Allocation { dtype: self.dtype, len: self.len })?;
        bytes.extend_from_slice(self.as_bytes());
        order.swap(self.dtype, &mut bytes);
        Ok(bytes)
    }

    #[inline]
    fn check_borrow(&self, requested: DType) -> Result<()> {
        if self.dtype != requested {
            return Err(Error::WrongType { actual: self.dtype, requested });
        }
        if requested == DType::Bool && self.as_bytes().iter().fold(0, |all, byte| all | byte) > 1 {
            let index = self.as_bytes().iter().position(|&byte| byte > 1).unwrap_or(0);
            return Err(Error::InvalidBool { index, byte: self.as_bytes()[index] });
        }
        Ok(())
    }

    /// The elements, if they are `T`. Bools must all be 0 or 1, which is checked.
    #[inline]
    pub fn as_slice<T: Element>(&self) -> Result<&[T]> {
        self.check_borrow(T::DTYPE)?;
        // SAFETY: the memory is aligned for `T` and holds `len` valid ones.
        Ok(unsafe { std::slice::from_raw_parts(self.data.as_ptr().cast(), self.len) })
    }

    /// The elements, to be written, if they are `T`. Shared or read-only memory is copied first.
    #[inline]
    pub fn as_mut_slice<T: Element>(&mut self) -> Result<&mut [T]> {
        self.check_borrow(T::DTYPE)?;
        let len = self.len;
        // SAFETY: the memory is aligned for `T`, holds `len` valid ones, and is borrowed exclusively.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.as_bytes_mut()?.as_mut_ptr().cast(), len) })
    }

    /// A view of some elements, without a copy. A packed view must start on a whole byte; strings are copied.
    ///
    /// ```
    /// # use tensorite_buffer::Buffer;
    /// let all = Buffer::from_vec(vec![1, 2, 3, 4]);
    /// let middle = all.slice(1..3)?;
    /// assert_eq!(middle.as_slice::<i32>()?, [2, 3]);
    /// assert!(middle.shares_memory(&all));
    /// # Ok::<(), tensorite_buffer::Error>(())
    /// ```
    pub fn slice(&self, range: Range<usize>) -> Result<Buffer> {
        let (Range { start, end }, dtype) = (range, self.dtype);
        if start > end || end > self.len {
            return Err(Error::BadRange { start, end, len: self.len });
        }
        let (Some(offset), Some(bytes)) = (dtype.byte_len(start), dtype.byte_len(end - start)) else {
            return Buffer::from_strings(self.strings()?.skip(start).take(end - start));
        };
        if start < end && !(start % 8 * dtype.bits()).is_multiple_of(8) {
            return Err(Error::InsideByte { dtype, index: start });
        }
        // SAFETY: the range lies within the buffer and starts on an element.
        let data = unsafe { self.data.add(offset) };
        Ok(Buffer { storage: self.storage.clone(), data, bytes, len: end - start, dtype })
    }

    fn is_aligned_for(&self, dtype: DType) -> bool {
        self.data.addr().get().is_multiple_of(dtype.alignment())
    }

    /// The same bytes as another type: a view if they are aligned for it, else a copy.
    pub fn reinterpret(&self, dtype: DType) -> Result<Buffer> {
        let len =
            if dtype == self.dtype && dtype.is_packed() { self.len } else { element_count(dtype, self.as_bytes())? };
        if !self.is_aligned_for(dtype) {
            return Buffer::copy_of(dtype, len, self.as_bytes());
        }
        Ok(Buffer { len, dtype, ..self.clone() })
    }

    /// A copy that shares nothing with this buffer.
    pub fn duplicate(&self) -> Result<Buffer> {
        Buffer::copy_of(self.dtype, self.len, self.as_bytes())
    }

    /// `len` zeros of this buffer's type.
    pub fn zeros_like(&self, len: usize) -> Result<Buffer> {
        Buffer::zeros(self.dtype, len)
    }

    /// `values` converted to this buffer's type.
    pub fn from_slice_like<T: Element>(&self, values: &[T]) -> Result<Buffer> {
        Buffer::from_slice(self.dtype, values)
    }
}

impl<T: Element> From<Vec<T>> for Buffer {
    fn from(values: Vec<T>) -> Buffer {
        Buffer::from_vec(values)
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        self.as_bytes()
    }
}

/// Equal buffers have the same type and length and the same bits in every element, so NaN equals itself.
impl PartialEq for Buffer {
    fn eq(&self, other: &Buffer) -> bool {
        if (self.dtype, self.len) != (other.dtype, other.len) {
            return false;
        }
        if self.dtype.is_packed() || self.dtype == DType::Bool {
            return (0..self.len).all(|index| self.get(index).ok() == other.get(index).ok());
        }
        self.as_bytes() == other.as_bytes()
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 16;
        let mut items: Vec<String> = match self.strings() {
            Ok(strings) => strings.take(SHOWN).map(|text| format!("\"{}\"", text.escape_ascii())).collect(),
            Err(_) => (0..SHOWN).map_while(|index| self.get(index).ok()).map(|value| value.to_string()).collect(),
        };
        if self.len > SHOWN {
            items.push("...".into());
        }
        write!(f, "Buffer({} x {}: [{}])", self.len, self.dtype, items.join(", "))
    }
}
