//! The most that a file may ask for.

use std::time::Duration;

use crate::{Error, Result};

/// What a model or a tensor file may ask for. Past a limit comes an error of kind `Limit` that names it.
///
/// ```
/// # use tensorite_buffer::Limits;
/// let mut limits = Limits::default();
/// limits.memory = 256 << 20;
/// limits.timeout = Some(std::time::Duration::from_secs(2));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The bytes that loading a model may take, and that each of its interpreters may hold: 8 GiB by default.
    ///
    /// An interpreter answers for its tensors, state and working memory, and for the plans that it makes.
    pub memory: u64,
    /// The axes of a tensor: 32 by default, which is also the most that any op can work on.
    pub rank: usize,
    /// How deep branches, loops and calls may nest: 64 by default. More than 256 counts as 256, to spare the stack.
    pub nesting: usize,
    /// How deep JSON lists and objects may nest: 128 by default. More than 512 counts as 512, to spare the stack.
    pub json_depth: usize,
    /// The bytes that decompressing may add to a file's size: 16 GiB by default.
    pub decompressed: u64,
    /// How long one run may take, planning included: no limit by default. It is checked before each op.
    pub timeout: Option<Duration>,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits { memory: 8 << 30, rank: 32, nesting: 64, json_depth: 128, decompressed: 16 << 30, timeout: None }
    }
}

impl Limits {
    /// The defaults, as the environment changes them. These hold wherever a program gives no limits of its own.
    ///
    /// The variables are `TENSORITE_MAX_MEMORY`, `TENSORITE_MAX_RANK`, `TENSORITE_MAX_NESTING`,
    /// `TENSORITE_MAX_JSON_DEPTH`, `TENSORITE_MAX_DECOMPRESSED` and `TENSORITE_TIMEOUT`. Sizes are written as `512M` or
    /// `2G`, and time in seconds.
    ///
    /// ```
    /// # use tensorite_buffer::{Error, Limits};
    /// let mut limits = Limits::from_env()?;
    /// limits.rank = 8;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn from_env() -> Result<Limits> {
        let (usual, count) = (Limits::default(), |text: &str| text.parse().map_err(|_| "expected a whole number"));
        Ok(Limits {
            memory: variable("TENSORITE_MAX_MEMORY", Limits::parse_bytes)?.unwrap_or(usual.memory),
            rank: variable("TENSORITE_MAX_RANK", count)?.unwrap_or(usual.rank),
            nesting: variable("TENSORITE_MAX_NESTING", count)?.unwrap_or(usual.nesting),
            json_depth: variable("TENSORITE_MAX_JSON_DEPTH", count)?.unwrap_or(usual.json_depth),
            decompressed: variable("TENSORITE_MAX_DECOMPRESSED", Limits::parse_bytes)?.unwrap_or(usual.decompressed),
            timeout: variable("TENSORITE_TIMEOUT", Limits::parse_seconds)?,
        })
    }

    /// A number of bytes, perhaps in the binary multiples K, M, G or T.
    #[doc(hidden)]
    pub fn parse_bytes(text: &str) -> Result<u64, &'static str> {
        let text = text.to_ascii_uppercase();
        let text = text.trim_end_matches(['B', 'I']);
        let scaled =
            ['K', 'M', 'G', 'T'].into_iter().zip(1..).find_map(|(unit, power)| Some((text.strip_suffix(unit)?, power)));
        let (number, power) = scaled.unwrap_or((text, 0));
        let number = number.trim().parse::<f64>().ok().filter(|number| *number >= 0.0);
        number
            .map(|number| (number * 1024f64.powi(power)) as u64)
            .ok_or("expected a number of bytes, such as 512M or 2G")
    }

    #[doc(hidden)]
    pub fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
        let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        duration.ok_or("expected a number of seconds")
    }

    /// Refuses a tensor with too many axes.
    #[doc(hidden)]
    #[inline]
    pub fn check_rank(&self, rank: usize) -> Result<()> {
        if rank <= self.rank { Ok(()) } else { Err(Error::RankLimit { rank, limit: self.rank }) }
    }
}

/// An empty variable counts as unset.
fn variable<T>(name: &'static str, parse: fn(&str) -> Result<T, &'static str>) -> Result<Option<T>> {
    let text = std::env::var_os(name).unwrap_or_default();
    match text.to_string_lossy().trim() {
        "" => Ok(None),
        text => parse(text).map(Some).map_err(|cause| Error::BadVariable { name, text: text.into(), cause }),
    }
}
