//! Spectra and other fixed transforms.

use std::f64::consts::{PI, TAU};

use tensorite_buffer::DType;
use tensorite_graph::compose::dims_of;
use tensorite_graph::{Array, Builder, Result, TensorType, Unary, Value, ensure};

use super::{CUSTOM, Definition, real};
use crate::flexbuffer::FlexValue;
use crate::invocation::Invocation;

pub const OPS: &[Definition] = &[
    real(131, "RFFT2D", |b, c| b.rfft2d(&c[0], c.array(1)?)),
    real(CUSTOM, "AudioSpectrogram", spectrogram),
    real(CUSTOM, "Mfcc", mfcc),
    real(CUSTOM, "aeq.hadamard_rotation", hadamard_rotation),
];

/// A constant matrix.
fn tabulate(rows: usize, columns: usize, entry: &dyn Fn(usize, usize) -> f64) -> Result<Value> {
    let mut matrix = Array::zeros(TensorType::new(DType::F32, &[rows, columns])?)?;
    for (index, element) in matrix.bytes_mut()?.as_chunks_mut().0.iter_mut().enumerate() {
        *element = (entry(index / columns, index % columns) as f32).to_ne_bytes();
    }
    Ok(matrix.into())
}

/// From `[samples, channels]` to `[channels, frames, bins]`, through a periodic Hann window.
fn spectrogram(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    let options = FlexValue::root(c.custom_options())?;
    let (size, stride) = (options.size("window_size")?, options.size("stride")?);
    ensure!(size >= 2 && stride >= 1, "a window of {size} samples cannot move by {stride}");
    let ([samples, channels], length) = (dims_of(&c[0], "the audio")?, size.next_power_of_two());
    if samples < size {
        return b.zeros(DType::F32, &[channels, 0, length / 2 + 1]);
    }
    let frames = b.frames(&b.transpose(&c[0], &[1, 0])?, size, stride)?;
    let window = tabulate(1, size, &|_, sample| 0.5 - 0.5 * (TAU * sample as f64 / size as f64).cos())?;
    let spectra = b.rfft(&b.mul(&frames, &window)?, length)?;
    if options.optional("magnitude_squared").is_none_or(|squared| squared == 0.0) {
        return b.abs(&spectra);
    }
    b.add(&b.square(&b.unary(Unary::Real, &spectra)?)?, &b.square(&b.unary(Unary::Imag, &spectra)?)?)
}

/// The cosine transform of the logarithms of triangular mel bands, from a spectrogram of squared magnitudes.
fn mfcc(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    let options = FlexValue::root(c.custom_options())?;
    let (low, high) = (options.real("lower_frequency_limit")?.trunc(), options.real("upper_frequency_limit")?.trunc());
    let (bands, coefficients) = (options.size("filterbank_channel_count")?, options.size("dct_coefficient_count")?);
    let ([.., bins], rate) = (dims_of::<3>(&c[0], "the spectrogram")?, c[1].item::<f64>()?);
    ensure!(
        bins >= 2 && rate > 0.0 && 0.0 <= low && low < high,
        "cannot take {low} to {high} Hz from {bins} bins at {rate} Hz"
    );
    ensure!((1..=bands).contains(&coefficients), "{bands} bands cannot give {coefficients} coefficients");

    let mel = |hertz: f64| 1127.0 * (hertz / 700.0).ln_1p();
    let (bin_width, band_width) = (0.5 * rate / (bins - 1) as f64, (mel(high) - mel(low)) / (bands + 1) as f64);
    let used = (1.5 + low / bin_width) as usize..=(high / bin_width) as usize;
    let triangles = tabulate(bands, bins, &|band, bin| {
        let from_peak = (mel(bin as f64 * bin_width) - mel(low)) / band_width - (band + 1) as f64;
        if used.contains(&bin) { (1.0 - from_peak.abs()).max(0.0) } else { 0.0 }
    })?;
    let cosines = tabulate(coefficients, bands, &|coefficient, band| {
        (2.0 / bands as f64).sqrt() * (PI / bands as f64 * coefficient as f64 * (band as f64 + 0.5)).cos()
    })?;
    let energies = b.fully_connected(&b.sqrt(&c[0])?, &triangles, None)?;
    b.fully_connected(&b.log(&b.clamp(&energies, 1e-12, f64::INFINITY)?)?, &cosines, None)
}

/// The orthonormal Walsh-Hadamard transform of each run of elements, applied a few bits of the index at a time.
fn hadamard_rotation(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    let size = FlexValue::root(c.custom_options())?.size("hadamard_size")?;
    ensure!(size.is_power_of_two(), "the size must be a power of two, not {size}");
    let (mut x, mut done) = (b.reshape(&c[0], &[-1, size as i64])?, 1);
    while done < size {
        let order = (size / done).min(64);
        let sign = |row: usize, column: usize| if (row & column).count_ones().is_multiple_of(2) { 1.0 } else { -1.0 };
        let matrix = tabulate(order, order, &|row, column| sign(row, column) / (order as f64).sqrt())?;
        x = match done {
            1 => b.fully_connected(&b.reshape(&x, &[-1, order as i64])?, &matrix, None)?,
            _ => b.matmul(&matrix, &b.reshape(&x, &[-1, order as i64, done as i64])?, false, false)?,
        };
        done *= order;
    }
    b.with_shape(&x, c[0].shape())
}
