//! How far one tensor is from another, in real values, over any number of runs.

#[derive(Clone, Copy, Default)]
pub struct Difference {
    pub largest: f64,
    squared: f64,
    reference_squared: f64,
    count: u64,
}

impl Difference {
    /// A NaN, an infinity or an element that only one side has is infinitely wrong.
    pub fn add(&mut self, reference: &[f64], checked: &[f64]) {
        let is_same = |&(a, b): &(&f64, &f64)| a == b || a.is_nan() && b.is_nan();
        let gaps = reference.iter().zip(checked).filter(|pair| !is_same(pair)).map(|(a, b)| (a - b).abs());
        for gap in gaps.chain((reference.len() != checked.len()).then_some(f64::NAN)) {
            let gap = if gap.is_nan() { f64::INFINITY } else { gap };
            (self.largest, self.squared) = (self.largest.max(gap), self.squared + gap * gap);
        }
        self.reference_squared += reference.iter().filter(|it| it.is_finite()).map(|it| it * it).sum::<f64>();
        self.count += reference.len() as u64;
    }

    /// The root of the mean squared error.
    pub fn rms(&self) -> f64 {
        (self.squared / self.count.max(1) as f64).sqrt()
    }

    /// That, over the root of the reference's mean square.
    pub fn relative(&self) -> f64 {
        if self.squared == 0.0 || self.squared.is_infinite() {
            self.squared
        } else {
            (self.squared / self.reference_squared).sqrt()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn between(reference: &[f64], checked: &[f64]) -> [f64; 3] {
        let mut difference = Difference::default();
        difference.add(reference, checked);
        [difference.largest, difference.rms(), difference.relative()]
    }

    #[test]
    fn edge_values_count_only_if_they_differ() {
        assert_eq!(
            between(&[3.0, 4.0, f64::NAN, f64::NEG_INFINITY], &[3.0, 3.0, f64::NAN, f64::NEG_INFINITY]),
            [1.0, 0.5, 0.2]
        );
        assert_eq!(between(&[0.0], &[0.0]), [0.0; 3]);
        assert_eq!(between(&[1.0], &[f64::NAN]), [f64::INFINITY; 3]);
        assert_eq!(between(&[1.0], &[1.0, 2.0]), [f64::INFINITY; 3]);
    }
}
