//! Reference-counted memory: our own, with its counts in the same allocation, or a stranger's.

use std::alloc::{self, Layout};
use std::any::Any;
use std::ptr::NonNull;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use tensorite_cpu::sys;

use crate::Charge;

/// The alignment of memory that we allocate: a cache line, and the widest vector.
const ALIGNMENT: usize = 64;
/// Below this, `malloc` and a fill are quicker than `calloc`.
const SMALL: usize = 1024;
/// From this size on, huge pages save more in faults than they waste.
#[doc(hidden)]
pub const HUGE_BYTES: usize = 4 << 20;
/// From this size on, pages that are never written are worth a mapping of their own.
const UNTOUCHED: usize = 128 << 10;
/// The sizes of the blocks that are kept for reuse.
const REUSED: std::ops::RangeInclusive<usize> = 32 << 10..=32 << 20;
/// The most bytes in all the blocks that are kept.
const SPARE_BYTES: usize = 64 << 20;

/// What a buffer costs besides its data: its header, its alignment, and the value that holds it.
pub(crate) const OVERHEAD: usize = 320;

static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);
/// The last few freed results. A chain of eager ops reuses them instead of clearing and faulting in new pages.
static SPARE: Mutex<[Option<Block>; 24]> = Mutex::new([const { None }; 24]);

/// The bytes of all live buffers in this process, not counting mapped files and foreign memory.
#[doc(hidden)]
pub fn live_bytes() -> usize {
    LIVE_BYTES.load(Relaxed)
}

/// Frees the blocks that are kept for reuse, when what comes next has more need of the memory.
#[doc(hidden)]
pub fn free_spare_blocks() {
    if let Ok(mut spare) = SPARE.try_lock() {
        spare.fill_with(|| None);
    }
}

/// One allocation with room for a [`Header`] and `len` aligned bytes, all of which are initialised.
struct Block {
    base: NonNull<u8>,
    len: usize,
}

// SAFETY: a block is plain memory with one owner.
unsafe impl Send for Block {}

impl Block {
    /// Over-aligned layouts would lose `calloc`'s lazy zeroing, so the data is aligned by hand.
    #[inline]
    fn layout(len: usize) -> Option<Layout> {
        Layout::from_size_align(len.checked_add(size_of::<Header>() + ALIGNMENT)?, align_of::<Header>()).ok()
    }

    #[inline]
    fn zeroed(len: usize) -> Option<Block> {
        let layout = Block::layout(len)?;
        // SAFETY: the layout is never empty.
        let base = unsafe { if len < SMALL { alloc::alloc(layout) } else { alloc::alloc_zeroed(layout) } };
        let block = Block { base: NonNull::new(base)?, len };
        if len < SMALL {
            // SAFETY: the block has `len` bytes of data.
            unsafe { block.data().write_bytes(0, len) };
        }
        if len >= HUGE_BYTES {
            sys::prefer_huge_pages(base, len);
        }
        Some(block)
    }

    #[inline]
    fn data(&self) -> NonNull<u8> {
        let padding = (self.base.addr().get() + size_of::<Header>()).wrapping_neg() % ALIGNMENT;
        // SAFETY: the layout leaves room for the header and the padding.
        unsafe { self.base.add(size_of::<Header>() + padding) }
    }
}

impl Drop for Block {
    #[inline]
    fn drop(&mut self) {
        if let Some(layout) = Block::layout(self.len) {
            // SAFETY: `base` was allocated with this layout.
            unsafe { alloc::dealloc(self.base.as_ptr(), layout) };
        }
    }
}

struct Header {
    /// The buffers that see this memory.
    sharers: AtomicUsize,
    /// The [`KeepAlive`] handles, plus one for all the sharers together.
    holders: AtomicUsize,
    writable: bool,
    /// What this memory adds to [`live_bytes`].
    counted: usize,
    _charge: Charge,
    source: Source,
}

enum Source {
    /// The header lies at the start of this block.
    Block { block: Block, reuse: bool },
    /// The header is boxed, and the memory lasts as long as this owner.
    Owner { _owner: Box<dyn Any + Send + Sync> },
}

/// Keeps a buffer's memory valid without counting as a sharer, so writes stay in place.
#[doc(hidden)]
pub struct KeepAlive(NonNull<Header>);

// SAFETY: the header's counts are atomic, the rest of it is never written, and owners are `Send + Sync`.
unsafe impl Send for KeepAlive {}
// SAFETY: as above.
unsafe impl Sync for KeepAlive {}

impl KeepAlive {
    #[inline]
    fn header(&self) -> &Header {
        // SAFETY: the header lives as long as any holder.
        unsafe { self.0.as_ref() }
    }
}

impl Clone for KeepAlive {
    fn clone(&self) -> KeepAlive {
        retain(&self.header().holders);
        KeepAlive(self.0)
    }
}

impl std::fmt::Debug for KeepAlive {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("KeepAlive")
    }
}

/// Adds one reference. Leaked clones could otherwise wrap the count around, and free memory that is in use.
#[inline]
fn retain(count: &AtomicUsize) {
    if count.fetch_add(1, Relaxed) > isize::MAX as usize {
        count.fetch_sub(1, Relaxed);
        panic!("a buffer has too many clones");
    }
}

/// Gives up one reference and tells whether it was the last. A sole owner skips the locked instruction.
#[inline]
fn release(count: &AtomicUsize) -> bool {
    count.load(Acquire) == 1 || count.fetch_sub(1, AcqRel) == 1
}

impl Drop for KeepAlive {
    fn drop(&mut self) {
        if !release(&self.header().holders) {
            return;
        }
        LIVE_BYTES.fetch_sub(self.header().counted, Relaxed);
        if let Source::Owner { .. } = self.header().source {
            // SAFETY: this was the last holder of a boxed header.
            return drop(unsafe { Box::from_raw(self.0.as_ptr()) });
        }
        // SAFETY: this was the last holder, and the header is moved out before its block is freed.
        let Source::Block { block, reuse: true } = unsafe { self.0.read() }.source else { return };
        // Never waiting for the lock keeps a forked child from hanging on it.
        if let Ok(mut spare) = SPARE.try_lock() {
            let slot = spare.iter().position(Option::is_none).unwrap_or(spare.len() - 1);
            spare[..=slot].rotate_right(1);
            spare[0] = Some(block);
            let mut kept = 0;
            for slot in spare.iter_mut() {
                slot.take_if(|block| kept + block.len > SPARE_BYTES);
                kept += slot.as_ref().map_or(0, |block| block.len);
            }
        }
    }
}

/// One buffer's share of some memory.
pub(crate) struct Storage(std::mem::ManuallyDrop<KeepAlive>);

impl Storage {
    /// `len` zeroed bytes and their address; `None` if the system refuses.
    #[inline]
    pub(crate) fn zeroed(len: usize, charge: Charge) -> Option<(Storage, NonNull<u8>)> {
        Block::zeroed(len).map(|block| Storage::in_block(block, len, false, charge))
    }

    /// As [`Storage::zeroed`], but straight from the system, since `calloc` may clear memory that it has used before.
    pub(crate) fn untouched(len: usize, charge: Charge) -> Option<(Storage, NonNull<u8>)> {
        if len < UNTOUCHED || cfg!(any(miri, target_family = "wasm")) {
            return Storage::zeroed(len, charge);
        }
        let mut pages = memmap2::MmapMut::map_anon(len).ok()?;
        sys::avoid_huge_pages(pages.as_ptr(), len);
        let data = NonNull::new(pages.as_mut_ptr())?;
        Some((Storage::owned(Box::new(pages), true, len, charge), data))
    }

    /// As [`Storage::zeroed`], but the bytes may be those of an earlier buffer.
    #[inline]
    pub(crate) fn recycled(len: usize, charge: Charge) -> Option<(Storage, NonNull<u8>)> {
        if !REUSED.contains(&len) {
            return Storage::zeroed(len, charge);
        }
        // The layers of a model run op by op differ in size, and a block that is too long still saves the faults.
        let fits = |block: &mut Block| (len..=2 * len).contains(&block.len);
        let spare = SPARE.try_lock().ok().and_then(|mut spare| spare.iter_mut().find_map(|slot| slot.take_if(fits)));
        spare.or_else(|| Block::zeroed(len)).map(|block| Storage::in_block(block, len, true, charge))
    }

    #[inline]
    fn in_block(block: Block, len: usize, reuse: bool, charge: Charge) -> (Storage, NonNull<u8>) {
        let (header, data) = (block.base.cast::<Header>(), block.data());
        // SAFETY: a block starts with aligned room for a header.
        unsafe { header.write(Storage::new_header(Source::Block { block, reuse }, true, len, charge)) };
        (Storage(std::mem::ManuallyDrop::new(KeepAlive(header))), data)
    }

    /// Memory that `owner` keeps valid.
    pub(crate) fn foreign(owner: Box<dyn Any + Send + Sync>, writable: bool, counted: usize) -> Storage {
        Storage::owned(owner, writable, counted, Charge::after_allocating(counted + OVERHEAD))
    }

    fn owned(_owner: Box<dyn Any + Send + Sync>, writable: bool, counted: usize, charge: Charge) -> Storage {
        let header = Box::leak(Box::new(Storage::new_header(Source::Owner { _owner }, writable, counted, charge)));
        Storage(std::mem::ManuallyDrop::new(KeepAlive(header.into())))
    }

    #[inline]
    fn new_header(source: Source, writable: bool, counted: usize, _charge: Charge) -> Header {
        LIVE_BYTES.fetch_add(counted, Relaxed);
        Header { sharers: AtomicUsize::new(1), holders: AtomicUsize::new(1), writable, counted, _charge, source }
    }

    /// Whether the memory is writable and no other buffer sees it.
    #[inline]
    pub(crate) fn is_unique(&self) -> bool {
        self.0.header().writable && self.0.header().sharers.load(Acquire) == 1
    }

    pub(crate) fn is_same(&self, other: &Storage) -> bool {
        self.0.0 == other.0.0
    }

    pub(crate) fn keep_alive(&self) -> KeepAlive {
        KeepAlive::clone(&self.0)
    }
}

impl Clone for Storage {
    #[inline]
    fn clone(&self) -> Storage {
        retain(&self.0.header().sharers);
        Storage(std::mem::ManuallyDrop::new(KeepAlive(self.0.0)))
    }
}

impl Drop for Storage {
    #[inline]
    fn drop(&mut self) {
        if release(&self.0.header().sharers) {
            // SAFETY: the last sharer gives up the one hold that they had together.
            unsafe { std::mem::ManuallyDrop::drop(&mut self.0) };
        }
    }
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use super::*;

    #[test]
    fn a_count_that_would_wrap_refuses_the_clone() {
        let (storage, _) = Storage::zeroed(8, Charge::default()).unwrap();
        let (header, full) = (storage.0.header(), isize::MAX as usize + 1);
        for count in [&header.sharers, &header.holders] {
            count.store(full, Relaxed);
        }
        assert!(catch_unwind(AssertUnwindSafe(|| storage.clone())).is_err());
        assert!(catch_unwind(AssertUnwindSafe(|| storage.keep_alive())).is_err());
        assert_eq!([&header.sharers, &header.holders].map(|count| count.swap(1, Relaxed)), [full; 2]);
    }
}
