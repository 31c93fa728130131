//! What a model file says about itself.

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
