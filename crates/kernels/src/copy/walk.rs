//! Reads or writes an array in the order of a strided view: a slice, a transpose, a broadcast.

use std::ops::Range;

use smallvec::SmallVec;
use tensorite_cpu::{Isa, dispatch};

use super::axis::Axis;
use super::block;
use crate::memory::opaque;

/// A strided view in its simplest form: runs of bytes, with neighbouring axes merged wherever they can be.
#[derive(Clone, Debug)]
pub struct Walk {
    axes: SmallVec<[Axis; 4]>,
    run: usize,
    offset: usize,
    /// The size of the view, and the least size of a source.
    view_bytes: usize,
    source_bytes: usize,
    /// The axis that is copied together with the last.
    partner: usize,
}

impl Walk {
    /// The view whose element `i` is at `offset + i · strides` in a source with elements of `width` bytes.
    ///
    /// Panics if the view is empty, starts before its source or overflows.
    pub fn new(shape: &[usize], strides: &[isize], offset: usize, width: usize) -> Walk {
        let times =
            |a: isize, b: usize| isize::try_from(b).ok().and_then(|b| a.checked_mul(b)).expect("a checked view");
        let (mut axes, mut run, mut span) = (SmallVec::<[Axis; 4]>::new(), width, times(1, width));
        let mut reach = [times(span, offset); 2];
        for (&size, &stride) in shape.iter().zip(strides).rev().filter(|&(&size, _)| size != 1) {
            let from = times(stride, width);
            let end = &mut reach[usize::from(from > 0)];
            *end = end.saturating_add(times(from, size.wrapping_sub(1)));
            match axes.last_mut() {
                None if from == span => run = run.saturating_mul(size),
                Some(next) if next.from.checked_mul(next.size as isize) == Some(from) => next.size *= size,
                _ => axes.push(Axis { size, from, to: span as usize }),
            }
            span = times(span, size);
        }
        assert!(reach[0] >= 0, "the view starts before its source");
        axes.reverse();
        // In a transpose, the axis that is dense in the source is tiled with the one that is dense in the view.
        let dense = axes.iter().rposition(|axis| axis.from == run as isize).filter(|_| run < 64);
        let partner = dense.unwrap_or(usize::MAX).min(axes.len().saturating_sub(2));
        let (view_bytes, source_bytes) = (span as usize, reach[1] as usize + width);
        Walk { axes, run, offset: offset * width, view_bytes, source_bytes, partner }
    }

    /// The bytes of the view after which it repeats itself; all of them if it never does.
    pub fn period(&self) -> usize {
        self.axes.first().filter(|axis| axis.from == 0).map_or(self.view_bytes, |axis| axis.to)
    }

    /// The bytes that lie in one piece, from each multiple of that many on.
    pub fn run(&self) -> usize {
        self.run
    }

    /// Reads whose ends are multiples of this many bytes of the view are the quickest.
    pub fn granule(&self) -> usize {
        match self.axes.get(self.partner) {
            Some(axis) if axis.from == self.run as isize => axis.to.saturating_mul(64 / self.run + 1),
            _ => 64,
        }
    }

    /// Where `len` bytes of the view, from `start`, lie in the source, if they lie there in one piece.
    pub fn contiguous(&self, start: usize, len: usize) -> Option<Range<usize>> {
        if len > self.run {
            return None;
        }
        let (offset, start) = self.locate(start);
        (start + len <= self.run).then(|| offset + start..offset + start + len)
    }

    /// Fills `output` with the bytes of the view from `start` on.
    pub fn read(&self, source: &[u8], start: usize, output: &mut [u8]) {
        assert!(source.len() >= self.source_bytes && start.saturating_add(output.len()) <= self.view_bytes);
        // SAFETY: the whole view lies within `source`, and the bytes asked for lie within the view.
        unsafe { self.read_part(0, source.as_ptr().add(self.offset), start, output) }
    }

    /// As [`Walk::read`], but in whole vectors where consecutive floats each fill a row, as a normalization's do.
    pub fn read_wide(&self, isa: Isa, source: &[u8], start: usize, output: &mut [u8]) {
        const WIDE: usize = 64;
        // Elsewhere no vector is wider than those of `read`.
        let (true, 4, &[Axis { from: 4, to: row @ WIDE.., .. }, Axis { from: 0, .. }]) =
            (cfg!(target_arch = "x86_64"), self.run, &self.axes[..])
        else {
            return self.read(source, start, output);
        };
        let (head, rest) = output.split_at_mut(((row - start % row) % row).min(output.len()));
        let (first, whole) = (start.div_ceil(row), rest.len() / row);
        let (rows, tail) = rest.split_at_mut(whole * row);
        let values = source[self.offset + 4 * first..].as_chunks::<4>().0;
        dispatch!(isa, _ => for (to, &value) in rows.chunks_exact_mut(row).zip(values) {
            let wide: [u8; WIDE] = bytemuck::cast([u32::from_ne_bytes(value); WIDE / 4]);
            let mut at = 0;
            while at + WIDE < row {
                to[at..at + WIDE].copy_from_slice(&wide);
                // Otherwise the compiler unrolls for rows far longer than most.
                at = opaque(at + WIDE);
            }
            to[row - WIDE..].copy_from_slice(&wide);
        });
        for (start, part) in [(start, head), ((first + whole) * row, tail)] {
            if !part.is_empty() {
                self.read(source, start, part);
            }
        }
    }

    /// Where each of the view's runs of bytes lies in the source, in order.
    pub fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        let (mut indices, mut offset) = (SmallVec::<[usize; 8]>::from_elem(0, self.axes.len()), self.offset);
        (0..self.view_bytes / self.run).map(move |_| {
            let run = offset..offset + self.run;
            for (axis, index) in self.axes.iter().zip(&mut indices).rev() {
                *index += 1;
                offset = offset.wrapping_add_signed(axis.from);
                if *index < axis.size {
                    break;
                }
                (*index, offset) = (0, offset.wrapping_add_signed(axis.from.wrapping_mul(-(axis.size as isize))));
            }
            run
        })
    }

    /// The reverse of [`Walk::read`]: gives the bytes of the view of `target`, from `start` on, those of `values`.
    pub fn write(&self, mut values: &[u8], mut start: usize, target: &mut [u8]) {
        assert!(target.len() >= self.source_bytes && start.saturating_add(values.len()) <= self.view_bytes);
        let last = self.axes.last().copied().unwrap_or(Axis { size: 1, from: 0, to: self.run });
        while !values.is_empty() {
            // Whole runs to the end of the last axis, or else a part of one.
            let (offset, skip) = (self.locate(start).0, start % self.run);
            let whole = (values.len() / self.run).min(last.size - start / self.run % last.size);
            let (count, run) =
                if skip > 0 || whole == 0 { (1, values.len().min(self.run - skip)) } else { (whole, self.run) };
            let (from, to) = (values.as_ptr(), target.as_mut_ptr().wrapping_add(offset + skip));
            block::for_run_class!(run, move_run => for index in 0..count {
                // SAFETY: `values` has these runs, and they lie within the view, which lies within `target`.
                unsafe { move_run(from.add(index * run), to.offset(index as isize * last.from), run) }
            });
            (values, start) = (&values[count * run..], start + count * run);
        }
    }

    /// Where the run that holds a byte of the view starts in the source, and the byte's place in it.
    #[inline]
    fn locate(&self, mut start: usize) -> (usize, usize) {
        let mut offset = self.offset;
        for axis in &self.axes {
            offset = offset.wrapping_add_signed((start / axis.to) as isize * axis.from);
            start %= axis.to;
        }
        (offset, start)
    }

    /// Reads from `start` in the part of the view that begins at `from` and spans the axes from `level` on.
    unsafe fn read_part(&self, level: usize, from: *const u8, start: usize, mut output: &mut [u8]) {
        // SAFETY: the caller keeps within the part, and each call below keeps within the index that it names.
        unsafe {
            let Some(&axis) = self.axes.get(level) else {
                return from.add(start).copy_to_nonoverlapping(output.as_mut_ptr(), output.len());
            };
            let at = |index: usize| from.offset(index as isize * axis.from);
            let (mut index, skip) = (start / axis.to, start % axis.to);
            if skip > 0 {
                let head;
                (head, output) = output.split_at_mut((axis.to - skip).min(output.len()));
                self.read_part(level + 1, at(index), skip, head);
                index += 1;
            }
            let size = output.len() / axis.to;
            let (whole, tail) = output.split_at_mut(size * axis.to);
            if size > 0 {
                self.read_whole(level, Axis { size, ..axis }, Axis::ONE, at(index), whole.as_mut_ptr());
            }
            if !tail.is_empty() {
                self.read_part(level + 1, at(index + size), 0, tail);
            }
        }
    }

    /// Copies all of `axis`, which stands for the one at `level`, and of those within it, for each index of `partner`.
    unsafe fn read_whole(&self, level: usize, axis: Axis, partner: Axis, from: *const u8, to: *mut u8) {
        // SAFETY: the caller vouches for every index of these axes, and each call below covers some of them.
        unsafe {
            match self.axes.get(level + 1) {
                None => block::copy(from, to, self.run, partner, axis),
                Some(&next) if level == self.partner => self.read_whole(level + 1, next, axis, from, to),
                Some(&next) => (0..axis.size).for_each(|index| {
                    let (from, to) = axis.at(index, from, to);
                    self.read_whole(level + 1, next, partner, from, to);
                }),
            }
        }
    }
}
