//! Where a picture lies in a model's input, which is what takes results back to the picture.

/// How a picture is brought to other proportions.
#[derive(Clone, Copy, Debug, Default, PartialEq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Fit {
    #[default]
    Stretch,
    /// All of it is kept, between grey bars.
    Letterbox,
    /// Its middle fills the input.
    Crop,
}

/// A run of pixels along one axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub start: u32,
    pub len: u32,
}

/// Each pair is across and then down.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Frame {
    /// The picture's size.
    pub own: [u32; 2],
    /// The input's size.
    pub seen: [u32; 2],
    /// The part of the picture that is used, and the part of the input that it fills.
    pub source: [Span; 2],
    pub target: [Span; 2],
    /// Whether the input has its channels first, as the outputs then have too.
    pub is_planar: bool,
}

impl Frame {
    pub fn new(own: [u32; 2], seen: [u32; 2], fit: Fit, is_planar: bool) -> Frame {
        let whole = |size: [u32; 2]| size.map(|len| Span { start: 0, len });
        // The largest middle part of `room` with the proportions of `shape`, rounded as Ultralytics rounds it.
        let middle = |shape: [u32; 2], room: [u32; 2]| {
            let ratio = |axis: usize| f64::from(room[axis]) / f64::from(shape[axis]);
            [0, 1].map(|axis| {
                let len = (f64::from(shape[axis]) * ratio(0).min(ratio(1))).round_ties_even() as u32;
                let len = len.max(1).min(room[axis]);
                Span { start: (room[axis] - len) / 2, len }
            })
        };
        let (source, target) = match fit {
            Fit::Stretch => (whole(own), whole(seen)),
            Fit::Letterbox => (whole(own), middle(own, seen)),
            Fit::Crop => (middle(seen, own), whole(seen)),
        };
        Frame { own, seen, source, target, is_planar }
    }

    /// From a place in the input's pixels to one in the picture's. It may lie outside.
    pub fn to_picture(&self, point: [f32; 2]) -> [f32; 2] {
        [0, 1].map(|axis| along(point[axis], self.target[axis], self.source[axis]))
    }

    /// The other way.
    pub fn to_input(&self, point: [f32; 2]) -> [f32; 2] {
        [0, 1].map(|axis| along(point[axis], self.source[axis], self.target[axis]))
    }

    /// The nearest place within the picture.
    pub fn clamped(&self, point: [f32; 2]) -> [f32; 2] {
        [0, 1].map(|axis| point[axis].clamp(0.0, self.own[axis] as f32))
    }
}

fn along(at: f32, from: Span, to: Span) -> f32 {
    (at - from.start as f32) / from.len as f32 * to.len as f32 + to.start as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_fit_leads_back_to_the_picture() {
        let frame = |fit| Frame::new([810, 1080], [640, 640], fit, false);
        assert_eq!(frame(Fit::Letterbox).target, [Span { start: 80, len: 480 }, Span { start: 0, len: 640 }]);
        assert_eq!(frame(Fit::Letterbox).to_picture([80.0, 640.0]), [0.0, 1080.0]);
        assert_eq!(frame(Fit::Crop).to_picture([0.0, 0.0]), [0.0, 135.0]);
        assert_eq!(frame(Fit::Stretch).to_input([405.0, 270.0]), [320.0, 160.0]);
        assert_eq!(Frame::new([10_000, 1], [8, 8], Fit::Letterbox, false).target[1], Span { start: 3, len: 1 });
    }
}
