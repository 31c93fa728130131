//! Which instructions this processor has, and which of them the user allows.

use std::fmt;
use std::num::NonZeroU16;
use std::sync::OnceLock;

/// A family of vector instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Level {
    /// Plain Rust, vectorised by the compiler for the baseline of the target.
    Portable,
    /// AVX2 with FMA and F16C.
    #[cfg(target_arch = "x86_64")]
    Avx2,
    /// AVX-512 F, BW, DQ and VL.
    #[cfg(target_arch = "x86_64")]
    Avx512,
    /// AArch64 Advanced SIMD.
    #[cfg(target_arch = "aarch64")]
    Neon,
    /// WebAssembly's 128-bit SIMD, and relaxed SIMD if the build has it.
    #[cfg(target_feature = "simd128")]
    Wasm,
    /// For tests: the vectors of AVX-512, in software.
    #[cfg(feature = "emulation")]
    Emulated,
}

/// Whether four byte products add into a lane in one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum ByteDot {
    Absent,
    Native,
    /// That, and a product of small matrices of bytes.
    #[cfg(target_arch = "aarch64")]
    Matrix,
    #[cfg(feature = "emulation")]
    Emulated,
}

/// Proof that this processor runs a [`Level`]. Only detection can make one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Isa {
    level: Level,
    byte_dot: ByteDot,
    /// The second-level cache that work is cut to fit, if not this processor's.
    l2_kibibytes: Option<NonZeroU16>,
    /// Whether floats are added in other units than they are multiplied in.
    spare_adders: bool,
}

impl Isa {
    /// The level that runs everywhere.
    pub const PORTABLE: Isa =
        Isa { level: Level::Portable, byte_dot: ByteDot::Absent, l2_kibibytes: None, spare_adders: false };

    /// What tests loop over: [`Isa::native`], and with the `emulation` feature a stand-in for each x86 level that it lacks.
    pub fn available() -> Vec<Isa> {
        let native = Isa::native();
        #[cfg(feature = "emulation")]
        let native = {
            let is_new = |isa: &Isa| !native.iter().any(|real| real.behaves_as(*isa));
            native.iter().copied().chain(Isa::emulated().into_iter().filter(is_new)).collect()
        };
        native
    }

    /// Everything this processor runs, slowest first.
    pub fn native() -> Vec<Isa> {
        let mut found = vec![Isa::PORTABLE];
        for (level, byte_dot) in detect() {
            let plain = Isa { level, spare_adders: has_spare_adders(), ..Isa::PORTABLE };
            found.push(plain);
            if byte_dot {
                found.push(Isa { byte_dot: ByteDot::Native, ..plain });
                #[cfg(target_arch = "aarch64")]
                if std::arch::is_aarch64_feature_detected!("i8mm") {
                    found.push(Isa { byte_dot: ByteDot::Matrix, ..plain });
                }
            }
        }
        found
    }

    /// The best level, or the one that `TENSORITE_ISA` names; a message if it names none that runs here.
    pub fn requested() -> Result<Isa, &'static str> {
        static CHOICE: OnceLock<Result<Isa, String>> = OnceLock::new();
        let choice = CHOICE.get_or_init(|| Isa::named(&std::env::var("TENSORITE_ISA").unwrap_or_default()));
        choice.as_ref().copied().map_err(String::as_str)
    }

    /// As [`Isa::requested`], for callers with no way to report: a bad name gives the portable level.
    #[inline]
    pub fn current() -> Isa {
        Isa::requested().unwrap_or(Isa::PORTABLE)
    }

    fn named(name: &str) -> Result<Isa, String> {
        let available = Isa::native();
        let matches = |isa: &&Isa| name.is_empty() || isa.name().eq_ignore_ascii_case(name.trim());
        available.iter().rfind(matches).copied().ok_or_else(|| {
            let mut names: Vec<_> = available.iter().map(|isa| isa.name()).collect();
            names.dedup();
            format!("TENSORITE_ISA is {name:?}, but this processor runs only: {}", names.join(", "))
        })
    }

    /// The family of vector instructions.
    #[inline]
    pub fn level(self) -> Level {
        self.level
    }

    /// Whether four byte products add into a lane in one instruction (VNNI, `sdot` on Arm, or relaxed SIMD's).
    #[inline]
    pub fn has_byte_dot(self) -> bool {
        self.byte_dot != ByteDot::Absent
    }

    /// Whether it has Arm's `smmla`, which does the work of two `sdot`.
    #[inline]
    pub fn has_byte_matrix(self) -> bool {
        match self.byte_dot {
            #[cfg(target_arch = "aarch64")]
            ByteDot::Matrix => true,
            _ => false,
        }
    }

    /// The size of second-level cache that kernels and plans cut their work to fit.
    pub fn l2_bytes(self) -> usize {
        self.l2_kibibytes.map_or_else(crate::sys::l2_bytes, |size| usize::from(size.get()) << 10)
    }

    /// The same instructions on a processor with another cache, from 1 KiB to 32 MiB. Tests loop over sizes.
    ///
    /// ```
    /// assert_eq!(tensorite_cpu::Isa::current().with_l2_bytes(256 << 10).l2_bytes(), 256 << 10);
    /// ```
    pub fn with_l2_bytes(self, bytes: usize) -> Isa {
        Isa { l2_kibibytes: NonZeroU16::new((bytes >> 10).clamp(1, 32 << 10) as u16), ..self }
    }

    /// Whether floats can be added while every multiplier is busy, as on AMD's Zen 3 and later.
    #[inline]
    pub fn has_spare_adders(self) -> bool {
        cfg!(target_arch = "x86_64") && self.spare_adders && self.level != Level::Portable
    }

    /// The same instructions on a processor with or without such adders. Tests try both.
    ///
    /// ```
    /// assert!(!tensorite_cpu::Isa::current().with_spare_adders(false).has_spare_adders());
    /// ```
    pub fn with_spare_adders(self, spare_adders: bool) -> Isa {
        Isa { spare_adders, ..self }
    }

    /// The 32-bit lanes in one vector.
    pub fn lanes(self) -> usize {
        fn lanes<S: crate::Simd>(_: S) -> usize {
            S::LANES
        }
        crate::dispatch!(self, simd => lanes(simd))
    }

    /// Whether [`Simd::PAIRED`](crate::Simd::PAIRED) holds.
    pub fn is_paired(self) -> bool {
        fn paired<S: crate::Simd>(_: S) -> bool {
            S::PAIRED
        }
        crate::dispatch!(self, simd => paired(simd))
    }

    /// The widest level, no wider than this one, whose vectors `count` elements fill; else the narrowest.
    pub fn narrowed_to(self, count: usize) -> Isa {
        match self.level {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 if count < 16 => {
                Isa { level: Level::Avx2, byte_dot: ByteDot::Absent, ..self }.narrowed_to(count)
            }
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 if count < 8 => Isa { level: Level::Portable, byte_dot: ByteDot::Absent, ..self },
            #[cfg(feature = "emulation")]
            Level::Emulated if count < 16 => {
                Isa { level: eight_lanes().unwrap_or(Level::Portable), byte_dot: ByteDot::Absent, ..self }
                    .narrowed_to(count)
            }
            _ => {
                let _ = count; // only x86-64 has a choice of widths
                self
            }
        }
    }

    /// The value of `TENSORITE_ISA` that selects this level.
    pub fn name(self) -> &'static str {
        match self.level {
            Level::Portable => "portable",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => "avx2",
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => "avx512",
            #[cfg(target_arch = "aarch64")]
            Level::Neon => "neon",
            #[cfg(target_feature = "simd128")]
            Level::Wasm => "wasm",
            #[cfg(feature = "emulation")]
            Level::Emulated => "emulated-avx512",
        }
    }
}

#[cfg(feature = "emulation")]
impl Isa {
    /// Stand-ins for AVX-512 without and with VNNI, and where there is AVX2, for AVX-VNNI.
    pub fn emulated() -> Vec<Isa> {
        let with_dot = |level| Isa { level, byte_dot: ByteDot::Emulated, ..Isa::PORTABLE };
        let sixteen = [Isa { level: Level::Emulated, ..Isa::PORTABLE }, with_dot(Level::Emulated)];
        sixteen.into_iter().chain(eight_lanes().map(with_dot)).collect()
    }

    /// Whether its integer dot products must run in software.
    pub fn is_emulated(self) -> bool {
        self.level == Level::Emulated || self.byte_dot == ByteDot::Emulated
    }

    /// Whether the two have the same vectors and dot products, real or not.
    pub fn behaves_as(self, other: Isa) -> bool {
        (self.lanes(), self.has_byte_dot()) == (other.lanes(), other.has_byte_dot())
    }
}

/// AVX2, if this processor has it. Kernels ask while they run, when they may not allocate.
#[cfg(feature = "emulation")]
fn eight_lanes() -> Option<Level> {
    #[cfg(target_arch = "x86_64")]
    if has_avx2() {
        return Some(Level::Avx2);
    }
    None
}

#[cfg(target_arch = "x86_64")]
fn has_avx2() -> bool {
    use std::arch::is_x86_feature_detected as has;
    has!("avx2") && has!("fma") && has!("f16c") && has!("bmi2") && has!("popcnt")
}

fn has_spare_adders() -> bool {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    {
        use std::arch::x86_64::__cpuid;
        const ZEN_3: u32 = 0x19;
        let (is_amd, version) = (__cpuid(0).ebx == u32::from_le_bytes(*b"Auth"), __cpuid(1).eax);
        is_amd && (version >> 8 & 0xf) + (version >> 20 & 0xff) >= ZEN_3
    }
    #[cfg(not(all(target_arch = "x86_64", not(miri))))]
    false
}

impl fmt::Display for Isa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dot = match self.byte_dot {
            ByteDot::Absent => "",
            ByteDot::Native if cfg!(target_arch = "aarch64") => "+sdot",
            ByteDot::Native if cfg!(target_family = "wasm") => "+relaxed-dot",
            ByteDot::Native => "+vnni",
            #[cfg(target_arch = "aarch64")]
            ByteDot::Matrix => "+sdot+i8mm",
            #[cfg(feature = "emulation")]
            ByteDot::Emulated => "+emulated-vnni",
        };
        write!(f, "{}{dot}", self.name())
    }
}

/// The vector levels present, each with whether it has a byte dot product.
#[allow(clippy::vec_init_then_push)] // as it reads on some targets
fn detect() -> Vec<(Level, bool)> {
    #[allow(unused_mut)] // other targets have only the portable level
    let mut levels = Vec::new();
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::is_x86_feature_detected as has;
        if has_avx2() {
            levels.push((Level::Avx2, has!("avxvnni")));
            if has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl") {
                levels.push((Level::Avx512, has!("avx512vnni")));
            }
        }
    }
    #[cfg(target_arch = "aarch64")]
    levels.push((Level::Neon, std::arch::is_aarch64_feature_detected!("dotprod")));
    #[cfg(target_feature = "simd128")]
    levels.push((Level::Wasm, cfg!(target_feature = "relaxed-simd")));
    levels
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_gives_the_best_level() {
        assert_eq!(Isa::named("").ok(), Isa::native().pop());
    }

    #[test]
    fn names_ignore_case_and_unknown_ones_list_the_choices() {
        assert_eq!(Isa::named("Portable"), Ok(Isa::PORTABLE));
        assert!(Isa::named("sse9").unwrap_err().contains("runs only: portable"));
    }
}
