//! One axis of a strided copy.

/// Steps through a source and a target together, in bytes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Axis {
    pub size: usize,
    pub from: isize,
    pub to: usize,
}

impl Axis {
    pub const ONE: Axis = Axis { size: 1, from: 0, to: 0 };

    /// Both pointers moved to an index. Using them is what needs to be in bounds.
    #[inline(always)]
    pub fn at(self, index: usize, from: *const u8, to: *mut u8) -> (*const u8, *mut u8) {
        (from.wrapping_offset(index as isize * self.from), to.wrapping_add(index * self.to))
    }
}
