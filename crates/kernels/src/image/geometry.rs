//! How a window moves over an image.

use std::ops::Range;

use crate::memory::{product, reach};

/// The sizes of a convolution or pooling window over NHWC images. Pairs are height, then width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    pub batch: usize,
    pub input: [usize; 2],
    pub output: [usize; 2],
    pub in_channels: usize,
    pub out_channels: usize,
    pub groups: usize,
    pub size: [usize; 2],
    pub stride: [usize; 2],
    pub dilation: [usize; 2],
    /// Above and to the left. The output's size implies the rest.
    pub padding: [usize; 2],
}

impl Geometry {
    /// A fully connected layer.
    pub fn pointwise(rows: usize, in_channels: usize, out_channels: usize) -> Geometry {
        let (one, image) = ([1, 1], [rows, 1]);
        let (size, stride, dilation, padding) = (one, one, one, [0, 0]);
        Geometry {
            batch: 1,
            input: image,
            output: image,
            in_channels,
            out_channels,
            groups: 1,
            size,
            stride,
            dilation,
            padding,
        }
    }

    /// Panics if a size is zero, or a position along an axis overflows.
    pub(crate) fn check(&self) {
        let Geometry { batch, input, output, in_channels, out_channels, groups, size, stride, dilation, padding } =
            *self;
        let pairs = [input, output, size, stride, dilation, [batch, groups], [in_channels, out_channels]];
        assert!(!pairs.as_flattened().contains(&0), "a size is zero");
        for axis in 0..2 {
            let last = reach(output[axis], stride[axis], reach(size[axis], dilation[axis], 1));
            assert!(last.max(padding[axis].saturating_add(input[axis])) < usize::MAX, "the windows reach too far");
        }
    }

    /// The distance from a window's first tap to its last, inclusive.
    pub(crate) fn span(&self, axis: usize) -> usize {
        (self.size[axis] - 1) * self.dilation[axis] + 1
    }

    /// How much of the padded input `outputs` consecutive windows cover.
    pub(crate) fn reach(&self, axis: usize, outputs: usize) -> usize {
        (outputs - 1) * self.stride[axis] + self.span(axis)
    }

    pub(crate) fn is_padded(&self, axis: usize) -> bool {
        self.padding[axis] > 0 || self.reach(axis, self.output[axis]) > self.input[axis]
    }

    /// The rows of the input that some output rows read.
    pub(crate) fn input_rows(&self, rows: &Range<usize>) -> Range<usize> {
        let clip = |row: usize| row.saturating_sub(self.padding[0]).min(self.input[0]);
        clip(rows.start * self.stride[0])..clip(self.reach(0, rows.end))
    }

    /// Cuts output rows, numbered through the batch, into bands: each one's first row, its item, and its rows there.
    pub(crate) fn bands(
        &self,
        mut rows: Range<usize>,
        most: usize,
    ) -> impl Iterator<Item = (usize, usize, Range<usize>)> {
        let height = self.output[0];
        std::iter::from_fn(move || {
            let row = rows.clone().next()?;
            let (item, y) = if row < height { (0, row) } else { (row / height, row % height) };
            let count = most.min(rows.len()).min(height - y);
            rows.start += count;
            Some((row, item, y..y + count))
        })
    }

    pub(crate) fn is_pointwise(&self) -> bool {
        self.size == [1, 1] && self.stride == [1, 1] && self.padding == [0, 0] && self.input == self.output
    }

    /// The products in one output element.
    pub(crate) fn depth(&self) -> usize {
        product([self.size[0], self.size[1], self.in_channels / self.groups])
    }

    pub(crate) fn in_len(&self) -> usize {
        product([self.batch, self.input[0], self.input[1], self.in_channels])
    }

    pub(crate) fn out_pixels(&self) -> usize {
        product([self.batch, self.output[0], self.output[1]])
    }

    pub(crate) fn multiply_adds(&self) -> usize {
        product([self.out_pixels(), self.out_channels, self.depth()])
    }

    /// The same computation on the same memory with as many rows as possible, since work is split by rows.
    pub(crate) fn with_most_rows(mut self) -> Geometry {
        if self.is_pointwise() {
            return Geometry {
                groups: self.groups,
                ..Geometry::pointwise(self.out_pixels(), self.in_channels, self.out_channels)
            };
        }
        if self.input[0] == 1 && self.output[0] == 1 && self.size[0] == 1 && self.padding[0] == 0 {
            self.transpose();
        }
        self
    }

    /// Swaps height and width, which moves no data if one of them is 1 throughout.
    pub(crate) fn transpose(&mut self) {
        let Geometry { input, output, size, stride, dilation, padding, .. } = self;
        [input, output, size, stride, dilation, padding].into_iter().for_each(|pair| pair.swap(0, 1));
    }
}
