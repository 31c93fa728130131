//! From a position in a result to one in an operand.

use tensorite_graph::strides_of;

use super::source::{Shader, spread};

/// Sizes with their strides, outermost first. No size is 1, and no two axes could be one.
pub(super) struct Axes(Vec<(usize, isize)>);

impl Axes {
    pub fn new(axes: impl IntoIterator<Item = (usize, isize)>) -> Axes {
        let mut merged: Vec<(usize, isize)> = Vec::new();
        for (size, stride) in axes.into_iter().filter(|&(size, _)| size > 1) {
            match merged.last_mut() {
                Some(outer) if outer.1 == stride * size as isize => *outer = (outer.0 * size, stride),
                _ => merged.push((size, stride)),
            }
        }
        Axes(merged)
    }

    /// Those that stretch `from` to `to`, where each element of `from` takes `unit` positions.
    pub fn broadcast(from: &[usize], to: &[usize], unit: usize) -> Axes {
        let strides = strides_of(from);
        let stride = |axis: usize| match (axis + from.len()).checked_sub(to.len()) {
            Some(own) if from[own] > 1 => strides[own] * unit as isize,
            _ => 0,
        };
        Axes::new(to.iter().enumerate().map(|(axis, &size)| (size, stride(axis))))
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|(size, _)| size).product()
    }

    /// Whether every position is a multiple of four.
    pub fn is_aligned(&self) -> bool {
        self.0.iter().all(|(_, stride)| stride % 4 == 0)
    }

    /// Whether four consecutive results, from a multiple of four on, read one aligned vector.
    pub fn is_wide(&self) -> bool {
        match self.0.split_last() {
            Some((&(size, 1), outer)) => {
                outer.is_empty() || size % 4 == 0 && outer.iter().all(|(_, stride)| stride % 4 == 0)
            }
            _ => false,
        }
    }

    /// What writes the position for an index.
    pub fn locator(&self, shader: &Shader<'_>) -> impl Fn(&str) -> String + use<> {
        let (mut inner, mut terms) = (1, Vec::new());
        for (axis, &(size, stride)) in self.0.iter().enumerate().rev() {
            if stride != 0 {
                let divide = if inner > 1 { format!(" / {}", shader.number(inner)) } else { String::new() };
                let wrap = if axis > 0 { format!(" % {}", shader.number(size)) } else { String::new() };
                let scale = if stride != 1 { format!(" * {}", shader.number(stride as usize)) } else { String::new() };
                terms.push(divide + &wrap + &scale);
            }
            inner *= size;
        }
        move |i| format!("(0u{})", terms.iter().map(|term| format!(" + {i}{term}")).collect::<String>())
    }

    /// The four elements of a tensor that the results from `i` on read.
    pub fn load(&self, shader: &Shader<'_>, id: usize, i: &str) -> String {
        let (wide, locate) = (self.is_wide(), self.locator(shader));
        let is_repeated = self.0.last().is_none_or(|&(size, stride)| stride == 0 && size % 4 == 0);
        let load = shader.loader(id, wide);
        spread(wide || is_repeated, i, |i| load(&locate(i)))
    }
}
