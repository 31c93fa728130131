//! What WAV files need before they are decoded.

use std::ops::RangeInclusive;

use tensorite::Result;
use tensorite_graph::{bail, ensure};

use super::recording::RATES;

/// The speaker positions that the format names.
const CHANNELS: RangeInclusive<u32> = 1..=26;
/// A program that writes to a pipe cannot know the length, and gives this or more.
const OPEN_LENGTH: usize = 0x7fff_0000;

/// A little-endian field, which is 0 past the end.
fn field(bytes: &[u8], at: usize, size: usize) -> u32 {
    bytes.get(at..at + size).unwrap_or_default().iter().rev().fold(0, |value, &byte| value << 8 | u32::from(byte))
}

/// Settles what the decoder takes on trust: the lengths, and the width of a sample.
pub fn mend_header(bytes: &mut [u8]) -> Result<()> {
    ensure!(bytes.get(8..12) == Some(b"WAVE"), "this is a RIFF file, but not a WAV one");
    let whole_length = field(bytes, 4, 4) as usize;
    bytes[4..8].fill(0xff);
    let (mut at, mut is_padded) = (12, false);
    while let Some((header, rest)) = bytes.get_mut(at..).and_then(|chunk| chunk.split_at_mut_checked(8)) {
        let mut length = field(header, 4, 4) as usize;
        let is_data = header.starts_with(b"data");
        if is_data && (length > rest.len() && length >= OPEN_LENGTH || length == 0 && whole_length <= at) {
            length = rest.len();
            header[4..].copy_from_slice(&u32::try_from(length).unwrap_or(u32::MAX).to_le_bytes());
        }
        let Some(chunk) = rest.get_mut(..length) else { break };
        if header.starts_with(b"fmt ") {
            is_padded = mend_format(chunk)?;
        } else if is_data {
            // ALSA leaves the spare byte at the top, where the format has it at the bottom.
            let samples = chunk.as_chunks_mut::<4>().0;
            if is_padded && samples.iter().any(|sample| sample[0] != 0) {
                samples.iter_mut().for_each(|sample| *sample = [0, sample[0], sample[1], sample[2]]);
            }
            return Ok(());
        }
        at += 8 + length.next_multiple_of(2);
    }
    bail!("the sound is cut short; download or save it again")
}

/// Returns whether this is the old form of 24 bits in 32, which it relabels as 32.
fn mend_format(chunk: &mut [u8]) -> Result<bool> {
    const PCM: u32 = 1;
    let [tag, channels, frame_bytes, bits] = [0, 2, 12, 14].map(|at| field(chunk, at, 2));
    let rate = field(chunk, 4, 4);
    ensure!(RATES.contains(&rate), "a sample rate of {rate} Hz is outside {RATES:?}");
    ensure!(CHANNELS.contains(&channels) && bits <= 64, "{channels} channels of {bits} bits are not supported");
    // The positions of the speakers do not matter, and the decoder refuses some.
    if tag == 0xfffe {
        chunk.iter_mut().skip(20).take(4).for_each(|byte| *byte = 0);
    }
    let is_padded = (tag, bits, frame_bytes) == (PCM, 24, 4 * channels);
    if is_padded {
        chunk[14] = 32;
    }
    Ok(is_padded)
}

#[cfg(test)]
mod tests {
    use crate::files::Recording;

    const VALUES: [f32; 4] = [0.5, -0.25, 1.0 / 128.0, -1.0];

    fn chunk(name: &[u8], body: &[u8]) -> Vec<u8> {
        [name, &(body.len() as u32).to_le_bytes(), body, &[0][..body.len() % 2]].concat()
    }

    /// A stereo format chunk.
    fn format(tag: u16, bits: u16, width: u16) -> Vec<u8> {
        [tag, 2, 8000, 0, 0, 0, 2 * width, bits].iter().flat_map(|field| field.to_le_bytes()).collect()
    }

    fn file(format: &[u8], between: &[u8], data: &[u8]) -> Vec<u8> {
        chunk(b"RIFF", &[b"WAVE", &chunk(b"fmt ", format)[..], between, &chunk(b"data", data)].concat())
    }

    /// The top `width` bytes of each value.
    fn integers(width: usize) -> Vec<u8> {
        VALUES.iter().flat_map(|value| ((value * 2f32.powi(31)) as i32).to_le_bytes()[4 - width..].to_vec()).collect()
    }

    fn extensible() -> Vec<u8> {
        let pcm = b"\x01\0\0\0\0\0\x10\0\x80\0\0\xaa\0\x38\x9b\x71";
        file(&[&format(0xfffe, 32, 4)[..], &[22, 0, 24, 0, 0, 0, 0, 0x80], pcm].concat(), &[], &integers(4))
    }

    fn with_lengths(whole: u32, data: u32) -> Vec<u8> {
        let mut bytes = file(&format(1, 16, 2), &[], &integers(2));
        bytes[4..8].copy_from_slice(&whole.to_le_bytes());
        bytes[40..44].copy_from_slice(&data.to_le_bytes());
        bytes
    }

    #[test]
    fn every_form_gives_the_same_samples() {
        let forms = [
            file(&format(1, 8, 1), &[], &integers(1).iter().map(|byte| byte ^ 0x80).collect::<Vec<_>>()),
            file(&format(1, 16, 2), &chunk(b"note", b"odd"), &integers(2)),
            [file(&format(1, 24, 3), &[], &integers(3)), chunk(b"id3 ", b"after")].concat(),
            file(&format(1, 24, 4), &[], &integers(4)),
            extensible(),
            file(&format(3, 32, 4), &[], &VALUES.map(f32::to_le_bytes).concat()),
            file(&format(3, 64, 8), &[], &VALUES.map(|value| f64::from(value).to_le_bytes()).concat()),
            // From a pipe: ffmpeg's, sox's, and a header that was never filled in.
            with_lengths(u32::MAX, u32::MAX),
            with_lengths(0x7fff_f024, 0x7fff_f000),
            with_lengths(36, 0),
        ];
        for (index, bytes) in forms.into_iter().enumerate() {
            let Recording { rate, channels, samples } = Recording::decode(bytes).unwrap();
            assert_eq!((rate, channels, &samples[..]), (8000, 2, &VALUES[..]), "form {index}");
        }
    }

    #[test]
    fn alsa_keeps_24_bits_at_the_bottom_of_32() {
        let data = [(1i32 << 22) + 1, -(1 << 21)].map(i32::to_le_bytes).concat();
        assert_eq!(
            Recording::decode(file(&format(1, 24, 4), &[], &data)).unwrap().samples,
            [0.5 + 0.5f32.powi(23), -0.25]
        );
    }

    #[test]
    fn a_cut_file_is_an_error_and_a_damaged_one_no_panic() {
        let (whole, mut random) = (extensible(), fastrand::Rng::with_seed(1));
        for cut in 12..whole.len() {
            assert!(Recording::decode(whole[..cut].into()).err().unwrap().to_string().contains("cut short"), "{cut}");
        }
        for _ in 0..5000 {
            let mut bytes = whole.clone();
            for _ in 0..random.usize(1..4) {
                bytes[random.usize(..whole.len())] = [0, 1, 2, 3, 0x11, 0xff, random.u8(..)][random.usize(..7)];
            }
            assert!(
                Recording::decode(bytes).ok().is_none_or(|sound| sound.samples.len().is_multiple_of(sound.channels))
            );
        }
    }
}
