//! The samples of a sound file.

use std::io::Cursor;
use std::ops::RangeInclusive;

use symphonia::core::errors::Error as Fault;
use symphonia::core::formats::TrackType;
use symphonia::core::io::MediaSourceStream;
use tensorite::{DType, Error, Result, Tensor};
use tensorite_graph::{bail, ensure};

use super::{guarded, wav};

pub const RATES: RangeInclusive<u32> = 1000..=768_000;
/// Taggers put an ID3v1 tag after any format.
const TAG_BYTES: usize = 128;
const FORMATS: &str = "sound must be WAV (PCM, float, A-law or mu-law), MP3, FLAC or Ogg Vorbis; convert it first";

/// It has at least one sample for each channel.
pub struct Recording {
    pub(super) rate: u32,
    pub(super) channels: usize,
    /// Interleaved, with full scale at 1.
    pub(super) samples: Vec<f32>,
}

/// Whether the bytes start as a sound file does.
pub fn is_sound(bytes: &[u8]) -> bool {
    let is_mp3 = matches!(bytes, [b'I', b'D', b'3', 2..=4, ..] | [0xff, 0xe2 | 0xe3 | 0xf2 | 0xf3 | 0xfa | 0xfb, ..]);
    is_mp3 || bytes.starts_with(b"fLaC") || bytes.starts_with(b"OggS") || bytes.get(8..12) == Some(b"WAVE")
}

fn explain(fault: Fault) -> Error {
    match fault {
        Fault::Unsupported(_) => Error::unsupported(FORMATS),
        Fault::IoError(_) => Error::invalid("the sound is cut short; download or save it again"),
        Fault::ResetRequired => Error::unsupported("the file holds several sounds in a row; split it first"),
        fault => Error::invalid(format_args!("the sound is damaged: {fault}")),
    }
}

impl Recording {
    pub fn decode(mut bytes: Vec<u8>) -> Result<Recording> {
        // The search for a format would find an MP3 frame in any large file.
        ensure!(
            is_sound(&bytes[bytes.iter().take_while(|&&byte| byte == 0).count()..]),
            "its start is damaged or of another format: {FORMATS}"
        );
        if bytes.starts_with(b"RIFF") {
            wav::mend_header(&mut bytes)?;
        } else if bytes.last_chunk::<TAG_BYTES>().is_some_and(|tail| tail.starts_with(b"TAG")) {
            bytes.truncate(bytes.len() - TAG_BYTES);
        }
        let Recording { rate, channels, samples } = guarded(|| Recording::unpack(bytes))?;
        Recording::new(rate, channels, samples)
    }

    /// From floats with full scale at 1, or from integers of 16 or 32 bits, as `[samples]` or `[samples, channels]`.
    pub fn from_samples(samples: &Tensor, rate: u32) -> Result<Recording> {
        let (dtype, shape) = (samples.dtype(), samples.shape());
        let (channels, true) = (shape.get(1).copied().unwrap_or(1), matches!(shape, [_] | [_, ..=32])) else {
            bail!("sound is [samples] or [samples, channels], not {shape:?}")
        };
        let full_scale = match dtype {
            DType::I16 | DType::I32 => 2f32.powi(dtype.bits() as i32 - 1),
            _ if dtype.is_float() => 1.0,
            _ => bail!("the samples of a sound are floats, int16 or int32, not {dtype}"),
        };
        Recording::new(rate, channels, samples.to_vec::<f32>()?.into_iter().map(|level| level / full_scale).collect())
    }

    fn new(rate: u32, channels: usize, samples: Vec<f32>) -> Result<Recording> {
        ensure!(!samples.is_empty(), "the sound is empty");
        ensure!(RATES.contains(&rate), "a sample rate of {rate} Hz is outside {RATES:?}");
        Ok(Recording { rate, channels, samples })
    }

    fn unpack(bytes: Vec<u8>) -> Result<Recording> {
        let (is_flac, is_mp3) = (bytes.starts_with(b"fLaC"), matches!(bytes.first(), Some(0 | b'I' | 0xff)));
        let stream = MediaSourceStream::new(Box::new(Cursor::new(bytes)), Default::default());
        let found =
            symphonia::default::get_probe().probe(&Default::default(), stream, Default::default(), Default::default());
        let mut reader = found.map_err(explain)?;
        let track = reader.default_track(TrackType::Audio).ok_or_else(|| Error::unsupported(FORMATS))?;
        let parameters =
            track.codec_params.as_ref().and_then(|it| it.audio()).ok_or_else(|| Error::unsupported(FORMATS))?;
        let mut decoder =
            symphonia::default::get_codecs().make_audio_decoder(parameters, &Default::default()).map_err(explain)?;
        let (id, promised, padding) = (track.id, track.num_frames, track.padding.filter(|_| is_mp3).unwrap_or(0));

        let (mut recording, mut piece) = (Recording { rate: 0, channels: 0, samples: Vec::new() }, Vec::new());
        // An MP3 stream has no end of its own, and recorders stop within a frame.
        let at_end = |fault| if is_mp3 && matches!(fault, Fault::IoError(_)) { Ok(None) } else { Err(explain(fault)) };
        while let Some(mut packet) = reader.next_packet().or_else(at_end)? {
            if packet.track_id != id {
                continue;
            }
            // Its stated length may be a guess from the first frames, or that of the first of several parts.
            if is_mp3 {
                packet.trim_end = Default::default();
            }
            let decoded = decoder.decode(&packet).map_err(explain)?;
            let form = (decoded.spec().rate(), decoded.num_planes());
            let is_steady = recording.samples.is_empty() || form == (recording.rate, recording.channels);
            ensure!(is_steady, "the sound changes its rate or its channels partway; split it first");
            (recording.rate, recording.channels) = form;
            decoded.copy_to_vec_interleaved(&mut piece);
            // A few bytes can stand for hours of silence, and lists double as they grow.
            if recording.samples.len() + piece.len() > recording.samples.capacity() {
                tensorite::io::afford(recording.samples.len() + piece.len(), 3 * size_of::<f32>())?;
            }
            recording.samples.extend_from_slice(&piece);
        }
        let frames = (recording.samples.len() / recording.channels.max(1)) as u64;
        ensure!(
            !is_flac || promised.is_none_or(|promised| frames >= promised),
            "the sound is cut short or damaged; download or save it again"
        );
        if promised.is_some() && promised == frames.checked_sub(padding.into()) {
            recording.samples.truncate(recording.samples.len() - padding as usize * recording.channels);
        }
        Ok(recording)
    }
}
