//! A picture, resized and scaled for an input.

use std::borrow::Cow;

use tensorite::io::afford;
use tensorite::{DType, Error, Quantization, Result, Tensor};

use crate::resize::resize;
use crate::{Fit, Frame, Port, encode};

/// The most pixels that a picture is resized to.
const MOST_PIXELS: usize = 1 << 26;
/// The level of a letterbox's bars, of 255, with which YOLO models are trained.
const BAR_GREY: u16 = 114;

/// A sample of 8 or 16 bits.
pub trait Level: Copy + Into<u16> + Into<f32> {
    const WHITE: u16;

    /// The nearest level to one of 16 bits.
    fn from_wide(level: u16) -> Self;

    /// The same brightness in 16 bits.
    fn wide(self) -> u16 {
        Into::<u16>::into(self) * (u16::MAX / Self::WHITE)
    }
}

impl Level for u8 {
    const WHITE: u16 = 255;

    fn from_wide(level: u16) -> u8 {
        ((u32::from(level) + 128) / 257) as u8
    }
}

impl Level for u16 {
    const WHITE: u16 = u16::MAX;

    fn from_wide(level: u16) -> u16 {
        level
    }
}

/// What a model's file may leave open.
#[derive(Clone, Copy, Default)]
pub struct Options {
    /// The real values of black and white.
    pub range: Option<(f32, f32)>,
    /// The width and height to resize to.
    pub size: Option<[u32; 2]>,
    pub fit: Option<Fit>,
}

impl Options {
    /// Where a picture of size `own` comes to lie, if `port` takes pictures.
    pub fn frame(self, port: &Port, own: [u32; 2]) -> Option<Frame> {
        let sizes = sizes_of(port);
        let Axes { rows, channels } = Axes::of(&sizes)?;
        let size = |axis: usize, own| sizes[axis].map_or(own, |size| size.try_into().unwrap_or(u32::MAX));
        let seen = self.size.unwrap_or([size(rows + 1, own[0]), size(rows, own[1])]);
        Some(Frame::new(own, seen, self.fit.unwrap_or(port.fit), channels.is_some_and(|axis| axis < rows)))
    }
}

fn sizes_of(port: &Port) -> Vec<Option<usize>> {
    port.sizes().unwrap_or(vec![None, None, None, Some(3)])
}

pub struct Prepared {
    pub tensor: Tensor,
    pub frame: Frame,
    /// What was done to the picture, and what was assumed.
    pub explanation: String,
}

/// Red, green, blue and alpha, row by row.
#[derive(Clone, Copy)]
pub struct Pixels<'a, T> {
    samples: &'a [[T; 4]],
    /// The width and height.
    pub size: [u32; 2],
}

impl<'a, T: Level> Pixels<'a, T> {
    pub fn new(samples: &'a [T], size @ [width, height]: [u32; 2]) -> Result<Pixels<'a, T>> {
        let samples = samples.as_chunks().0;
        if samples.is_empty() || samples.len() as u64 != u64::from(width) * u64::from(height) {
            return Err(Error::invalid(format_args!("a picture of {width}x{height} has {} pixels", samples.len())));
        }
        Ok(Pixels { samples, size })
    }

    /// The colours as they look on a white page. What transparent pixels hold is arbitrary.
    pub fn on_white(self) -> Result<Cow<'a, [[T; 4]]>> {
        if self.samples.iter().fold(T::WHITE, |all, pixel| all & Into::<u16>::into(pixel[3])) == T::WHITE {
            return Ok(self.samples.into());
        }
        afford(self.samples.len(), size_of::<[T; 4]>())?;
        let blend =
            |level: T, alpha: T| !(((u32::from(!level.wide()) * u32::from(alpha.wide()) + 32767) / 65535) as u16);
        Ok(self.samples.iter().map(|pixel| pixel.map(|level| T::from_wide(blend(level, pixel[3])))).collect())
    }

    pub fn prepare(self, port: &Port, options: Options) -> Result<Prepared> {
        let (sizes, dtype) = (sizes_of(port), port.dtype());
        let Some((axes, frame)) =
            Axes::of(&sizes).zip(options.frame(port, self.size)).filter(|_| dtype != DType::String)
        else {
            let (name, shape) = (&port.name, &port.info.shape);
            return Err(Error::invalid(format_args!(
                "input {name:?} is {dtype} {shape:?}, which is not a picture; give it a tensor"
            )));
        };
        let [width, height] = frame.seen.map(|size| size as usize);
        if !(1..=MOST_PIXELS).contains(&width.saturating_mul(height)) {
            return Err(Error::invalid(format_args!(
                "{width}x{height} is empty or over the limit of {MOST_PIXELS} pixels"
            )));
        }
        let channels = axes.channels.map_or(1, |axis| sizes[axis].unwrap_or(3));
        let mut shape = vec![1; sizes.len()];
        (shape[axes.rows], shape[axes.rows + 1]) = (height, width);
        axes.channels.inspect(|&axis| shape[axis] = channels);

        let samples = if channels == 4 { self.samples.into() } else { self.on_white()? };
        let pixels = fitted(&samples, &frame)?;
        let scaling = Scaling::choose(port, dtype, options.range, T::WHITE.into());
        let keeps_levels = dtype == DType::I16 && options.range.is_none() && port.info.quantization.is_none();
        if keeps_levels && pixels.iter().flat_map(|pixel| &pixel[..channels.max(3)]).any(|&level| level > 32767) {
            return Err(Error::invalid("it has levels past 32767, which int16 cannot hold; --range LO,HI scales them"));
        }
        let (pixel_step, channel_step) = if frame.is_planar { (1, width * height) } else { (channels, 1) };
        let mut reals = vec![0.0; width * height * channels];
        // The weights of ITU-R BT.601, as in TensorFlow and Pillow.
        let grey = |pixel: &[u16; 4]| {
            [0.299, 0.587, 0.114].iter().zip(pixel).map(|(weight, &level)| weight * f64::from(level)).sum()
        };
        for channel in 0..channels {
            let scale = scaling.of_channel(channel);
            for (real, pixel) in reals[channel * channel_step..].iter_mut().step_by(pixel_step).zip(&pixels) {
                *real = scale(if channels == 1 { grey(pixel) } else { pixel[channel].into() });
            }
        }
        let is_open = options.size.is_none() && sizes[axes.rows..][..2].contains(&None);
        let size = match options.fit.unwrap_or(port.fit) {
            _ if is_open => "at their own size (see --size)".into(),
            Fit::Stretch => format!("resized to {width}x{height}"),
            Fit::Letterbox => format!("letterboxed to {width}x{height} (see --fit)"),
            Fit::Crop => format!("cropped and resized to {width}x{height} (see --fit)"),
        };
        let (depth, colours) = (if T::WHITE > 255 { "16-bit " } else { "" }, ["grey", "", "RGB", "RGBA"][channels - 1]);
        Ok(Prepared {
            tensor: encode(reals, &shape, dtype, scaling.quantization)?,
            frame,
            explanation: format!("{depth}{colours} pictures {size}, {}", scaling.explanation),
        })
    }
}

/// The levels of the whole input.
fn fitted<T: Level>(samples: &[[T; 4]], frame: &Frame) -> Result<Vec<[u16; 4]>> {
    let ([width, height], stride) = (frame.seen.map(|size| size as usize), frame.own[0] as usize);
    let [[left, top], size] =
        [frame.source.map(|span| span.start as usize), frame.source.map(|span| span.len as usize)];
    let [across, down] = frame.target.map(|span| span.start as usize..(span.start + span.len) as usize);
    afford(height * width + stride, 32)?;
    let resized = resize(&samples[top * stride + left..], stride, size, [across.len(), down.len()]);
    if resized.len() == width * height {
        return Ok(resized);
    }
    let grey = BAR_GREY * (T::WHITE / 255);
    let mut whole = vec![[grey, grey, grey, T::WHITE]; width * height];
    for (row, part) in whole.chunks_mut(width).skip(down.start).zip(resized.chunks(across.len())) {
        row[across.clone()].copy_from_slice(part);
    }
    Ok(whole)
}

/// Where a picture's axes lie in an input's shape.
struct Axes {
    rows: usize,
    channels: Option<usize>,
}

impl Axes {
    fn of(sizes: &[Option<usize>]) -> Option<Axes> {
        let (rows, channels) = match sizes {
            [None | Some(1), _, _, None | Some(1 | 3 | 4)] if !matches!(sizes[1..], [Some(1 | 3), _, None]) => {
                (1, Some(3))
            }
            [None | Some(1), Some(1 | 3 | 4), _, _] => (2, Some(1)),
            [None | Some(2..), _, Some(1 | 3 | 4)] => (0, Some(2)),
            [Some(3), _, _] => (1, Some(0)),
            [None | Some(1), Some(2..), Some(2..)] => (1, None),
            [Some(2..), Some(2..)] => (0, None),
            _ => return None,
        };
        (!sizes.contains(&Some(0))).then_some(Axes { rows, channels })
    }
}

/// How levels become real values: `(level - mean) / std`, with one value for all channels or one for each.
struct Scaling<'a> {
    mean: Vec<f64>,
    std: Vec<f64>,
    quantization: Option<&'a Quantization>,
    explanation: String,
}

impl<'a> Scaling<'a> {
    /// `white` is the picture's highest level: 255 or 65535.
    fn choose(port: &'a Port, dtype: DType, range: Option<(f32, f32)>, white: f64) -> Scaling<'a> {
        let (own, quantization) = (&port.metadata, port.info.quantization.as_ref());
        let spanning = |low: f64, high: f64, quantization, explanation| {
            let std = white / (high - low);
            Scaling { mean: vec![-low * std], std: vec![std], quantization, explanation }
        };
        let takes_reals = !dtype.is_integer() || quantization.is_some();
        if let Some((low, high)) = range {
            spanning(low.into(), high.into(), quantization, format!("scaled to {low}..{high}"))
        } else if takes_reals && !own.mean.is_empty() && !own.std.is_empty() && !own.std.contains(&0.0) {
            let explanation = format!("normalized by the model's mean {:?} and std {:?}", own.mean, own.std);
            // Metadata speaks of levels up to 255, unless its figures are beyond them.
            let unit = if own.mean.iter().chain(&own.std).all(|&figure| figure <= 256.0) { white / 255.0 } else { 1.0 };
            let levels = |figures: &[f32]| figures.iter().map(|&figure| f64::from(figure) * unit).collect();
            Scaling { mean: levels(&own.mean), std: levels(&own.std), quantization, explanation }
        } else if dtype == DType::I8 {
            spanning(-128.0, 127.0, None, "assumed to fill -128..127 of int8 (--range LO,HI sets real values)".into())
        } else if dtype == DType::U8 || !takes_reals {
            let high = if dtype == DType::U8 { 255.0 } else { white };
            spanning(0.0, high, None, format!("assumed to fill 0..{high} of {dtype} (--range LO,HI sets real values)"))
        } else {
            let explanation =
                format!("assumed to be scaled to 0..1 (many models need --range -1,1 or --range 0,{white})");
            spanning(0.0, 1.0, quantization, explanation)
        }
    }

    fn of_channel(&self, channel: usize) -> impl Fn(f64) -> f32 {
        let (mean, std) = (self.mean[channel % self.mean.len()], self.std[channel % self.std.len()]);
        move |level| ((level - mean) / std) as f32
    }
}
