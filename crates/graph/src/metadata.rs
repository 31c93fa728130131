//! What a model file says about itself.

use std::sync::Arc;

/// Descriptions of a model and of its default entry point's tensors.
///
/// ```
/// # use tensorite_graph::*;
/// let title = |metadata: &Metadata| metadata.name.clone().unwrap_or("unnamed".into());
/// assert_eq!(title(&Metadata::default()), "unnamed");
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Metadata {
    /// The model's name.
    pub name: Option<String>,
    /// What the model does.
    pub description: Option<String>,
    /// The model's own version.
    pub version: Option<String>,
    /// Who made it.
    pub author: Option<String>,
    /// Its terms of use.
    pub license: Option<String>,
    /// What Ultralytics exported it for, such as `detect`, `segment`, `pose`, `obb` or `classify`.
    pub task: Option<String>,
    /// How its outputs hold boxes.
    #[doc(hidden)]
    pub detector: Option<Detector>,
    /// One entry per input, or none.
    pub inputs: Vec<TensorMetadata>,
    /// One entry per output, or none.
    pub outputs: Vec<TensorMetadata>,
}

/// Descriptions of one input or output.
///
/// ```
/// # use tensorite_graph::*;
/// let label = |output: &TensorMetadata, class: usize| output.labels.get(class).cloned();
/// assert_eq!(label(&TensorMetadata::default(), 7), None);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct TensorMetadata {
    /// A name for people, such as `location` or `score`.
    pub name: Option<String>,
    /// What the tensor holds.
    pub description: Option<String>,
    /// Class names, by index along the last axis or by value.
    pub labels: Vec<String>,
    /// Subtracted from pixels before quantizing: one value, or one per channel. Empty if not given.
    pub mean: Vec<f32>,
    /// Divides pixels after `mean`.
    pub std: Vec<f32>,
    /// Samples per second, for audio.
    pub sample_rate: Option<u32>,
    /// Interleaved channels, for audio.
    pub channels: Option<u32>,
}

/// How a detector's outputs hold its boxes, where they are not in TensorFlow's finished form.
#[derive(Clone, Debug, PartialEq)]
pub enum Detector {
    /// One output, with a box and its scores for each candidate.
    Yolo(Yolo),
    /// Offsets from anchors in one output, and scores in another.
    Anchors(Arc<Anchors>),
}

/// The layout of one of Ultralytics's detectors.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Yolo {
    /// What follows each box's scores; `None` if the file does not say.
    pub extras: Option<Extras>,
    /// Whether the model chooses among the candidates itself, and gives each one's score and class.
    pub is_finished: bool,
    /// Whether it is RT-DETR, whose finished boxes go by their centres and whose pictures are stretched.
    pub is_transformer: bool,
}

/// What a YOLO model gives beside each box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extras {
    /// Nothing.
    None,
    /// The weights of the prototype masks in another output.
    Mask,
    /// Points of 2 or 3 values each, as many as there is room for if the count is not known.
    Keypoints {
        /// How many points.
        count: Option<usize>,
        /// The values of each: x, y and perhaps a score.
        values: usize,
    },
    /// The angle by which the box is turned.
    Angle,
}

/// MediaPipe's description of a detector without post-processing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Anchors {
    /// Each anchor's centre and size as fractions of the picture: x, y, width and height.
    pub boxes: Vec<[f32; 4]>,
    /// What divides the offsets, in the same order.
    pub scales: [f32; 4],
    /// The offsets of each box: y, x, height and width, and then any keypoints.
    pub offsets: usize,
    /// The scores of each box.
    pub classes: usize,
    /// Where the keypoints start among the offsets.
    pub first_keypoint: usize,
    /// How many keypoints.
    pub keypoints: usize,
    /// The values of each keypoint, of which the first are y and x.
    pub keypoint_values: usize,
    /// Whether sizes are logarithms.
    pub has_log_sizes: bool,
    /// Whether scores are logits.
    pub has_logits: bool,
}
