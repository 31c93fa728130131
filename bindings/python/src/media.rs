//! Pictures and sound as a model's inputs, and what its outputs mean. The command has the same code behind it.

use std::path::PathBuf;
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use tensorite::io::{Budget, decode_text, protect_models};
use tensorite::{Buffer, Error, Limits, Result, Tensor};
use tensorite_media::files::{Picture, Recording, Sound, SoundOptions, draw, save_drawing};
use tensorite_media::picture::Options;
use tensorite_media::{Finding, Grid, LabelFile, Mean, Port, Rules, choice, findings_json, read_file};

use crate::arrays;
use crate::error::OrRaise;
use crate::gate::released;
use crate::handle::Handle;

/// Works without the GIL, and within the limit on memory.
fn limited<T: Send>(py: Python<'_>, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    released(py, || Budget::new(Limits::from_env()?.memory).within(work)).or_raise()
}

fn array<'py>(py: Python<'py>, tensor: Result<Tensor>) -> PyResult<Bound<'py, PyAny>> {
    let tensor = tensor.or_raise()?;
    arrays::view(py, tensor.buffer().or_raise()?, tensor.shape(), true)
}

/// A file, its bytes, or its decoded samples.
enum Source {
    File(PathBuf),
    Bytes(PyBackedBytes),
    Samples(Tensor),
}

impl Source {
    fn of(given: &Bound<'_, PyAny>) -> PyResult<Source> {
        let encoded = given.extract().map(Source::Bytes).or_else(|_| given.extract().map(Source::File));
        encoded.or_else(|_| Handle::tensor_of(given).map(Source::Samples))
    }

    fn load<T>(
        self,
        encoded: impl FnOnce(Vec<u8>) -> Result<T>,
        decoded: impl FnOnce(&Tensor) -> Result<T>,
    ) -> Result<T> {
        match self {
            Source::File(path) => read_file(&path).and_then(encoded).map_err(|error| error.within(path.display())),
            Source::Bytes(bytes) => encoded(bytes.to_vec()),
            Source::Samples(tensor) => decoded(&tensor),
        }
    }
}

/// `_media.Meaning`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Meaning {
    /// What to call the label file, and its contents.
    labels: Option<(String, PyBackedBytes)>,
    top: Option<usize>,
    threshold: Option<f32>,
    iou: Option<f32>,
    activation: Option<String>,
    decode: Option<String>,
    keypoints: Option<String>,
}

/// The inputs and the outputs of an entry point.
#[pyclass(frozen, module = "tensorite._native")]
pub struct Ports(pub [Vec<Port>; 2]);

impl Ports {
    fn input(&self, position: usize) -> Result<&Port> {
        self.0[0].get(position).ok_or_else(|| Error::invalid(format_args!("there is no input {position}")))
    }
}

#[pymethods]
impl Ports {
    fn picture(
        &self,
        source: &Bound<'_, PyAny>,
        position: usize,
        range: Option<(f32, f32)>,
        size: Option<[u32; 2]>,
        fit: Option<&str>,
    ) -> PyResult<BasePicture> {
        let (py, source) = (source.py(), Source::of(source)?);
        limited(py, || {
            let (port, options) = (self.input(position)?, Options { range, size, fit: fit.map(choice).transpose()? });
            source
                .load(
                    |bytes| Picture::decode(&bytes, port, options),
                    |levels| Picture::from_levels(levels, port, options),
                )
                .map(BasePicture)
        })
    }

    /// `rates` are that of the samples, if they are an array, and that of the model.
    fn sound(
        &self,
        source: &Bound<'_, PyAny>,
        position: usize,
        range: Option<(f32, f32)>,
        rates: (Option<u32>, Option<u32>),
        hop: Option<f64>,
    ) -> PyResult<BaseSound> {
        let (py, source) = (source.py(), Source::of(source)?);
        limited(py, || {
            let own_rate = rates.0.ok_or_else(|| Error::invalid("an array of samples needs its rate"));
            let recording = source.load(Recording::decode, |samples| Recording::from_samples(samples, own_rate?))?;
            let hop = hop.map(Duration::try_from_secs_f64).transpose().map_err(Error::invalid)?;
            Sound::new(recording, self.input(position)?, SoundOptions { range, rate: rates.1, hop }).map(BaseSound)
        })
    }

    /// What each run's outputs mean. For a sound, their mean follows as one more.
    fn interpret(
        &self,
        py: Python<'_>,
        runs: Vec<Vec<Bound<'_, PyAny>>>,
        picture: Option<&Bound<'_, BasePicture>>,
        is_sound: bool,
        meaning: Meaning,
    ) -> PyResult<Vec<Reading>> {
        let (ports, picture) = (&self.0[1], picture.map(|picture| picture.get().0.prepared.frame));
        let quantized = |(given, port): (&Bound<'_, PyAny>, &Port)| {
            let tensor = Handle::tensor_of(given)?;
            let quantization = port.info.quantization.clone().filter(|_| tensor.dtype().is_integer());
            tensor.with_quantization(quantization).or_raise()
        };
        let runs = runs.iter().map(|outputs| outputs.iter().zip(ports).map(quantized).collect());
        let runs: Vec<Vec<Tensor>> = runs.collect::<PyResult<_>>()?;
        limited(py, || {
            let Meaning { labels, top, threshold, iou, activation, decode, keypoints } = meaning;
            let labels = labels
                .map(|(name, bytes)| LabelFile::parse(name, &decode_text(&bytes).map_err(Error::invalid)?))
                .transpose()?;
            let (activation, decoding) =
                (activation.as_deref().map(choice).transpose()?, decode.as_deref().map(choice).transpose()?);
            let keypoints = keypoints.as_deref().map(str::parse).transpose()?;
            let (labels, keypoints) = (labels.as_ref(), keypoints.as_ref());
            let rules =
                Rules { labels, top, threshold, overlap: iou, activation, decoding, keypoints, picture, is_sound };
            let mut mean = Mean::default();
            let readings = runs.iter().map(|outputs| rules.interpret(ports, outputs, is_sound.then_some(&mut mean)));
            let mut readings = readings.collect::<Result<Vec<_>>>()?;
            let overall = tensorite_media::Reading { findings: mean.findings(runs.len(), top), notes: Vec::new() };
            readings.extend(is_sound.then_some(overall));
            Ok(readings.into_iter().map(Reading).collect())
        })
    }
}

#[pyclass(frozen, module = "tensorite._native")]
pub struct BasePicture(Picture);

#[pymethods]
impl BasePicture {
    fn array<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        array(py, Ok(self.0.prepared.tensor.clone()))
    }

    fn note(&self) -> &str {
        &self.0.prepared.explanation
    }
}

#[pyclass(frozen, module = "tensorite._native")]
pub struct BaseSound(Sound);

#[pymethods]
impl BaseSound {
    fn window<'py>(&self, py: Python<'py>, index: usize) -> PyResult<Bound<'py, PyAny>> {
        array(py, self.0.window(index))
    }

    fn spans(&self) -> Vec<(f64, f64)> {
        (0..self.0.windows()).map(|index| self.0.span(index).into()).collect()
    }

    fn note(&self) -> &str {
        &self.0.explanation
    }
}

#[pyclass(frozen, module = "tensorite._native")]
pub struct Reading(tensorite_media::Reading);

/// The cells that fall on each pixel of the part of the picture that a grid covers.
fn over_pixels<T: Copy + Default, U: tensorite::Element>(grid: &Grid<T>, convert: impl Fn(T) -> U) -> Result<Tensor> {
    let [left, top, right, bottom] = grid.covers.map(|edge| edge as u32);
    let cells = (top..bottom).flat_map(|y| (left..right).map(move |x| grid.at(x, y).unwrap_or_default()));
    Tensor::from_buffer(Buffer::from_vec(cells.map(convert).collect()), &[(top..bottom).len(), (left..right).len()])
}

#[pymethods]
impl Reading {
    fn json(&self) -> String {
        findings_json(&self.0.findings).to_string()
    }

    fn notes(&self) -> Vec<String> {
        self.0.notes.clone()
    }

    fn mask<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let grid = self
            .0
            .findings
            .iter()
            .find_map(|it| if let Finding::Mask { classes, .. } = it { Some(classes) } else { None });
        grid.map(|grid| array(py, over_pixels(grid, |class| class as i32))).transpose()
    }

    /// One for each detection, or none.
    fn instance_masks<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let [Finding::Detections { found, .. }] = &self.0.findings[..] else { return Ok(Vec::new()) };
        found
            .iter()
            .filter_map(|it| it.mask.as_ref())
            .map(|grid| array(py, over_pixels(grid, |is_inside| is_inside)))
            .collect()
    }

    fn draw<'py>(&self, picture: &Bound<'py, BasePicture>, path: Option<PathBuf>) -> PyResult<Bound<'py, PyAny>> {
        let original = &picture.get().0.original;
        let drawing = limited(picture.py(), || {
            let drawing = draw(original, &self.0.findings)?;
            if let Some(path) = &path {
                protect_models(path, None, None).map_err(|error| Error::invalid(error).within(path.display()))?;
                save_drawing(path, &drawing)?;
            }
            Ok(drawing)
        })?;
        let shape = [drawing.height() as usize, drawing.width() as usize, 3];
        array(picture.py(), Tensor::from_buffer(Buffer::from_vec(drawing.into_raw()), &shape))
    }
}
