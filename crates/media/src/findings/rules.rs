//! What the user said about the outputs.

use tensorite_graph::{Detector, Extras, Yolo};

use super::{KeypointLayout, Output, by_score};
use crate::{Fit, Frame, LabelFile};

#[derive(Clone, Copy, Default)]
pub struct Rules<'a> {
    pub labels: Option<&'a LabelFile>,
    pub top: Option<usize>,
    /// The least score. Each kind of finding has its own default.
    pub threshold: Option<f32>,
    /// The intersection over union past which the worse of two boxes is dropped.
    pub overlap: Option<f32>,
    pub activation: Option<Activation>,
    pub decoding: Option<Decoding>,
    pub keypoints: Option<&'a KeypointLayout>,
    pub picture: Option<Frame>,
    pub is_sound: bool,
}

/// What turns logits into probabilities.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Activation {
    Sigmoid,
    Softmax,
}

/// A meaning of the outputs, in place of what the file says or their shapes suggest.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Decoding {
    Yolo,
    YoloPose,
    YoloObb,
    /// Only numbers.
    Raw,
}

impl Activation {
    pub(super) fn apply(self, scores: &mut [f32]) {
        match self {
            Activation::Sigmoid => scores.iter_mut().for_each(|score| *score = 1.0 / (1.0 + (-*score).exp())),
            Activation::Softmax => {
                let most = scores.iter().copied().fold(f32::NEG_INFINITY, f32::max);
                scores.iter_mut().for_each(|score| *score = (*score - most).exp());
                let sum: f32 = scores.iter().sum();
                scores.iter_mut().for_each(|score| *score /= sum);
            }
        }
    }
}

impl Decoding {
    /// How such a model takes its pictures.
    pub fn fit(self) -> Option<Fit> {
        (self != Decoding::Raw).then_some(Fit::Letterbox)
    }

    /// The layout that it stands for. It keeps what else the file says.
    pub(super) fn applied_to(self, declared: Option<&Detector>, outputs: &[Output<'_>]) -> Yolo {
        let declared = if let Some(Detector::Yolo(yolo)) = declared { *yolo } else { Yolo::default() };
        let extras = match (self, declared.extras) {
            (Decoding::YoloPose, Some(known @ Extras::Keypoints { .. })) => known,
            (Decoding::YoloPose, _) => Extras::Keypoints { count: None, values: 3 },
            (Decoding::YoloObb, _) => Extras::Angle,
            _ if outputs.iter().any(|output| output.shape.len() == 4) => Extras::Mask,
            _ => Extras::None,
        };
        Yolo { extras: Some(extras), ..declared }
    }
}

impl Rules<'_> {
    pub(super) fn labels_by_value<'a>(&'a self, output: &Output<'a>) -> &'a [String] {
        self.labels.map_or(output.labels, LabelFile::by_value)
    }

    pub(super) fn labels_for_axis<'a>(&'a self, output: &Output<'a>, classes: usize) -> Option<&'a [String]> {
        let own = Some(output.labels).filter(|labels| labels.len() == classes && classes > 0);
        self.labels.and_then(|file| file.exactly(classes)).or(own)
    }

    /// A score that stands alone, so that only a sigmoid can apply to it.
    pub(super) fn chance(&self, score: f32) -> f32 {
        let mut scores = [score];
        self.activation.filter(|&it| it == Activation::Sigmoid).inspect(|it| it.apply(&mut scores));
        scores[0]
    }

    /// The best of the classes' scores, and its class. They are activated in place.
    pub(super) fn best(&self, scores: &mut [f32]) -> (usize, f32) {
        self.activation.inspect(|activation| activation.apply(scores));
        scores.iter().copied().enumerate().min_by(|a, b| by_score(a.1, b.1)).unwrap_or((0, f32::NAN))
    }

    /// From the model's coordinates to the picture's pixels, if there is a picture.
    pub(super) fn place(&self, point: [f32; 2], in_pixels: bool) -> [f32; 2] {
        let Some(frame) = &self.picture else { return point };
        frame.to_picture([0, 1].map(|axis| point[axis] * if in_pixels { 1.0 } else { frame.seen[axis] as f32 }))
    }

    /// The same for a box, which is cut to the picture and to whole pixels.
    pub(super) fn place_box(&self, [left, top, right, bottom]: [f32; 4], in_pixels: bool) -> [f32; 4] {
        let Some(frame) = &self.picture else { return [left, top, right, bottom] };
        let corner = |point| frame.clamped(self.place(point, in_pixels)).map(f32::round);
        let ([left, top], [right, bottom]) = (corner([left, top]), corner([right, bottom]));
        [left, top, right, bottom]
    }

    pub(super) fn unit(&self) -> &'static str {
        self.picture.map_or("model", |_| "pixels")
    }
}

/// Whether coordinates count the input's pixels. Fractions of it never stray this far.
pub(super) fn are_pixels(coordinates: impl IntoIterator<Item = f32>) -> bool {
    coordinates.into_iter().any(|coordinate| coordinate.abs() > 4.0)
}
