//! Draws the next token.

use fastrand::Rng;
use tensorite::{Error, Result};

use crate::ChatOptions;
use crate::metadata::{Metadata, Sampling};

pub struct Sampler {
    temperature: f32,
    top_k: usize,
    top_p: f32,
    /// Tokens that the file rules out, in order.
    suppressed: Vec<u32>,
    rng: Rng,
    /// Logits with their tokens, kept for their memory.
    candidates: Vec<(f32, u32)>,
}

impl Sampler {
    pub fn new(options: &ChatOptions, metadata: &Metadata) -> Sampler {
        let own = metadata.sampling.clone().unwrap_or_default();
        let positive = |value: f32| Some(value).filter(|value| *value > 0.0 && value.is_finite());
        let temperature = if own.kind == Sampling::GREEDY { Some(0.0) } else { positive(own.temperature) };
        // A file's greedy choice must not undo the caller's temperature.
        let top_k = usize::try_from(own.k).ok().filter(|&k| k > usize::from(options.temperature.is_some()));
        let mut suppressed: Vec<_> =
            metadata.suppressed.iter().flat_map(|list| &list.ids).map(|&id| id as u32).collect();
        suppressed.sort_unstable();
        Sampler {
            temperature: options.temperature.or(temperature).unwrap_or(0.7),
            top_k: options.top_k.or(top_k).unwrap_or(40),
            top_p: options.top_p.or(positive(own.p)).unwrap_or(0.95),
            suppressed,
            rng: options.seed.map_or_else(Rng::new, Rng::with_seed),
            candidates: Vec::new(),
        }
    }

    pub fn draw(&mut self, logits: &[f32]) -> Result<u32> {
        self.keep_likeliest(logits, if self.temperature == 0.0 { 1 } else { self.top_k });
        let peak = match self.candidates[..] {
            [(peak, _), ..] if peak.is_finite() => peak,
            _ => return Err(Error::invalid("the model's logits are not finite")),
        };
        if let [(_, only)] = self.candidates[..] {
            return Ok(only);
        }
        // Each candidate's logit becomes the sum of the weights up to it.
        let mut total = 0.0;
        for (value, _) in &mut self.candidates {
            total += f64::from((*value - peak) / self.temperature).exp();
            *value = total as f32;
        }
        let reaching =
            |share: f32| self.candidates.partition_point(|&(sum, _)| sum < share).min(self.candidates.len() - 1);
        let nucleus = self.candidates[reaching(self.top_p * total as f32)].0;
        Ok(self.candidates[reaching(self.rng.f32() * nucleus)].1)
    }

    /// Sets the candidates to the `count` highest logits in order, or to all if that is 0. Ties go to the first.
    fn keep_likeliest(&mut self, logits: &[f32], count: usize) {
        let count = if count == 0 { logits.len() } else { count.min(logits.len()) };
        let order = |a: &(f32, u32), b: &(f32, u32)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
        let (kept, mut bar) = (&mut self.candidates, f32::NEG_INFINITY);
        kept.clear();
        for (&logit, token) in logits.iter().zip(0..) {
            if logit > bar && self.suppressed.binary_search(&token).is_err() {
                kept.push((logit, token));
                if kept.len() == 2 * count {
                    bar = kept.select_nth_unstable_by(count - 1, order).1.0;
                    kept.truncate(count);
                }
            }
        }
        kept.sort_unstable_by(order);
        kept.truncate(count);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shares(options: ChatOptions) -> Vec<f32> {
        let (mut sampler, mut counts) = (Sampler::new(&options.seed(1), &Metadata::default()), vec![0.0; 4]);
        let logits = [0.1f32, 0.4, 0.2, 0.3].map(f32::ln);
        (0..20_000).for_each(|_| counts[sampler.draw(&logits).unwrap() as usize] += 1.0 / 20_000.0);
        counts
    }

    #[test]
    fn draws_follow_the_temperature_and_both_cuts() {
        let plain = || ChatOptions::default().temperature(1.0).top_k(0).top_p(1.0);
        let cases = [
            (plain(), [1.0, 4.0, 2.0, 3.0]),
            (plain().temperature(0.5), [1.0, 16.0, 4.0, 9.0]),
            (plain().temperature(0.0), [0.0, 1.0, 0.0, 0.0]),
            (plain().top_k(2), [0.0, 4.0, 0.0, 3.0]),
            (plain().top_p(0.8), [0.0, 4.0, 2.0, 3.0]),
            (plain().top_p(0.0), [0.0, 1.0, 0.0, 0.0]),
        ];
        for (options, weights) in cases {
            let (found, total) = (shares(options.clone()), weights.iter().sum::<f32>());
            assert!(
                found.iter().zip(weights).all(|(share, weight)| (share - weight / total).abs() < 0.012),
                "{options:?}: {found:?}"
            );
        }
    }

    #[test]
    fn logits_that_are_not_numbers_are_an_error() {
        assert!(Sampler::new(&ChatOptions::default(), &Metadata::default()).draw(&[f32::NAN; 3]).is_err());
    }
}
