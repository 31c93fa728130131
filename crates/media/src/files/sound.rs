//! Sound, resampled and cut into the windows that an input takes.

use std::time::Duration;

use rubato::{Resampler, SincFixedIn, SincInterpolationParameters, SincInterpolationType, WindowFunction};
use tensorite::{DType, Error, Quantization, Result, Tensor};
use tensorite_graph::{bail, ensure};

use super::recording::{RATES, Recording};
use crate::{Port, encode};

const USUAL_RATE: u32 = 16_000;

/// What a model's file may leave open.
#[derive(Clone, Copy, Default)]
pub struct SoundOptions {
    /// The real values of full scale.
    pub range: Option<(f32, f32)>,
    /// The rate that the model expects.
    pub rate: Option<u32>,
    /// The time between the starts of two windows.
    pub hop: Option<Duration>,
}

pub struct Sound {
    /// The samples of each channel, in -1..1, at the model's rate.
    channels: Vec<Vec<f32>>,
    rate: u32,
    /// Samples in a window, and between the starts of two.
    window: usize,
    hop: usize,
    range: (f32, f32),
    shape: Vec<usize>,
    dtype: DType,
    quantization: Option<Quantization>,
    /// What was done to it, and what was assumed.
    pub explanation: String,
}

/// The samples as `wanted` channels. Any other number of channels is mixed down first.
fn mixed(recording: &Recording, wanted: usize) -> Result<Vec<Vec<f32>>> {
    let frames = recording.samples.chunks_exact(recording.channels);
    tensorite::io::afford(frames.len(), (wanted + recording.channels) * size_of::<f32>())?;
    let sample = |frame: &[f32], channel: usize| match frame.len() == wanted {
        true => frame[channel],
        false => frame.iter().sum::<f32>() / frame.len() as f32,
    };
    Ok((0..wanted).map(|channel| frames.clone().map(|frame| sample(frame, channel)).collect()).collect())
}

fn resample(samples: Vec<f32>, from: u32, to: u32) -> Result<Vec<f32>> {
    const CHUNK: usize = 4096;
    if from == to {
        return Ok(samples);
    }
    let parameters = SincInterpolationParameters {
        sinc_len: 256,
        f_cutoff: 0.95,
        oversampling_factor: 128,
        interpolation: SincInterpolationType::Linear,
        window: WindowFunction::BlackmanHarris2,
    };
    let ratio = f64::from(to) / f64::from(from);
    let mut resampler = SincFixedIn::new(ratio, 1.0, parameters, CHUNK, 1).map_err(Error::invalid)?;
    let (wanted, mut resampled) = ((samples.len() as f64 * ratio).ceil() as usize, Vec::new());
    tensorite::io::afford(wanted, 2 * size_of::<f32>())?;
    let mut padded = samples.into_iter().chain(std::iter::repeat(0.0));
    while resampled.len() < wanted {
        let chunk: Vec<_> = padded.by_ref().take(CHUNK).collect();
        resampled.append(&mut resampler.process(&[chunk], None).map_err(Error::invalid)?[0]);
    }
    resampled.truncate(wanted);
    Ok(resampled)
}

impl Sound {
    pub fn new(recording: Recording, port: &Port, options: SoundOptions) -> Result<Sound> {
        let (name, dtype, sizes) = (&port.name, port.dtype(), port.sizes().unwrap_or(vec![None]));
        let long: Vec<_> = (0..sizes.len()).filter(|&axis| sizes[axis].is_some_and(|size| size != 1)).collect();
        let (time_axis, channel_count) = match (&long[..], sizes.iter().rposition(Option::is_none)) {
            (&[time, last], _) if sizes[last] == Some(2) => (time, 2),
            (&[last], Some(time)) if sizes[last] == Some(2) && time < last => (time, 2),
            (&[time], _) if sizes[time] >= Some(16) => (time, port.metadata.channels.unwrap_or(1) as usize),
            ([], Some(time)) => (time, 1),
            _ => {
                bail!("input {name:?} has shape {:?}, which is not a waveform; give it a tensor file", port.info.shape)
            }
        };
        let rate = options.rate.or(port.metadata.sample_rate).unwrap_or(USUAL_RATE);
        ensure!(
            RATES.contains(&rate) && (1..=16).contains(&channel_count),
            "the model asks for {channel_count} channels at {rate} Hz"
        );
        let (own_rate, channels) = (recording.rate, mixed(&recording, channel_count)?);
        drop(recording);
        let channels: Vec<_> =
            channels.into_iter().map(|samples| resample(samples, own_rate, rate)).collect::<Result<_>>()?;

        let mut shape: Vec<_> = sizes.iter().map(|size| size.unwrap_or(1)).collect();
        shape[time_axis] = sizes[time_axis].unwrap_or(channels[0].len());
        let count: usize = shape.iter().product();
        ensure!(
            count > 0 && count.is_multiple_of(channel_count),
            "input {name:?} cannot hold {channel_count} channels"
        );
        let window = count / channel_count;
        let hop = options.hop.map_or(window, |hop| ((hop.as_secs_f64() * f64::from(rate)).round() as usize).max(1));
        let quantization = port.info.quantization.clone();
        let is_pcm = dtype.is_integer() && quantization.is_none();
        let range = options.range.unwrap_or(if is_pcm { (-32768.0, 32768.0) } else { (-1.0, 1.0) });
        let is_known = options.rate.or(port.metadata.sample_rate).is_some();
        let assumed = if is_known { "" } else { " (assumed; see --sample-rate)" };
        let cut = match (sizes[time_axis], options.hop) {
            (Some(_), _) => format!("in windows of {window} samples"),
            (None, None) => "whole".into(),
            (None, Some(_)) => "whole, so --hop has no effect".into(),
        };
        let explanation = format!("sound at {rate} Hz{assumed}, {cut}, scaled to {}..{}", range.0, range.1);
        Ok(Sound { channels, rate, window, hop, range, shape, dtype, quantization, explanation })
    }

    /// Enough windows to cover every sample.
    pub fn windows(&self) -> usize {
        let len = self.channels[0].len();
        (1 + len.saturating_sub(self.window).div_ceil(self.hop)).min(len.div_ceil(self.hop))
    }

    /// A window's samples, interleaved, with silence past the end.
    pub fn window(&self, index: usize) -> Result<Tensor> {
        let (start, (low, high)) = (index.saturating_mul(self.hop), self.range);
        let sample = |samples: &Vec<f32>, offset| samples.get(start.saturating_add(offset)).copied().unwrap_or(0.0);
        tensorite::io::afford(self.window, 2 * self.channels.len() * size_of::<f32>())?;
        let samples =
            (0..self.window).flat_map(|offset| self.channels.iter().map(move |samples| sample(samples, offset)));
        let reals = samples.map(|sample| sample * ((high - low) / 2.0) + (high + low) / 2.0).collect();
        encode(reals, &self.shape, self.dtype, self.quantization.as_ref())
    }

    /// The seconds at which a window starts and ends.
    pub fn span(&self, index: usize) -> [f64; 2] {
        let start = index.saturating_mul(self.hop);
        [start, start.saturating_add(self.window)]
            .map(|at| at.min(self.channels[0].len()) as f64 / f64::from(self.rate))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tone(frequency: f32, rate: u32, len: usize) -> Vec<f32> {
        (0..len).map(|index| (std::f32::consts::TAU * frequency * index as f32 / rate as f32).sin()).collect()
    }

    #[test]
    fn resampling_keeps_a_tone_in_place_and_drops_what_would_alias() {
        for from in [8000, 44_100] {
            let resampled = resample(tone(110.0, from, from as usize / 10), from, 16_000).unwrap();
            assert_eq!(resampled.len(), 1600);
            let errors = resampled.iter().zip(tone(110.0, 16_000, 1600)).map(|(a, b)| (a - b).abs());
            // The slope is 0.043 a sample, so this allows a shift of one sample or so.
            assert!(errors.skip(300).take(1000).fold(0.0, f32::max) < 0.07, "from {from}");
        }
        let too_high = resample(tone(10_000.0, 48_000, 4800), 48_000, 16_000).unwrap();
        assert!(too_high[300..1300].iter().all(|sample| sample.abs() < 1e-3));
    }
}
