//! Bytes that end at a page which faults, so that a kernel cannot overrun a slice unnoticed.

use std::ops::{Deref, DerefMut};

#[cfg(not(target_family = "wasm"))]
use memmap2::MmapMut as Pages;

/// WebAssembly has no mappings, and so no guard.
#[cfg(target_family = "wasm")]
type Pages = Vec<u8>;

const PAGE: usize = 1 << 16;

#[cfg(windows)]
const NO_ACCESS: u32 = 1;

#[cfg(windows)]
unsafe extern "system" {
    fn VirtualProtect(start: *mut u8, len: usize, protection: u32, previous: &mut u32) -> i32;
}

pub struct Guarded {
    map: Pages,
    start: usize,
    len: usize,
}

impl Guarded {
    /// Filled with a pattern that is NaN as a float.
    pub fn dirty(len: usize) -> Guarded {
        let room = len.next_multiple_of(PAGE);
        #[cfg(not(target_family = "wasm"))]
        let mut map = Pages::map_anon(room + PAGE).unwrap();
        #[cfg(target_family = "wasm")]
        let mut map = vec![0; room + PAGE];
        let end = map.as_ptr().align_offset(64) + room;
        map[end - len..end].fill(0xff);
        #[cfg(unix)]
        // SAFETY: the pages are ours, and no slice of them is handed out.
        assert_eq!(unsafe { libc::mprotect(map.as_mut_ptr().add(end).cast(), PAGE, libc::PROT_NONE) }, 0);
        #[cfg(windows)]
        // SAFETY: as above.
        assert_ne!(unsafe { VirtualProtect(map.as_mut_ptr().add(end), PAGE, NO_ACCESS, &mut 0) }, 0);
        Guarded { map, start: end - len, len }
    }

    pub fn copy_of(bytes: &[u8]) -> Guarded {
        let mut copy = Guarded::dirty(bytes.len());
        copy.copy_from_slice(bytes);
        copy
    }
}

impl Deref for Guarded {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.map[self.start..][..self.len]
    }
}

impl DerefMut for Guarded {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.map[self.start..][..self.len]
    }
}
