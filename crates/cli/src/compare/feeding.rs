//! Giving two models the same real values, whatever their inputs' types.

use anyhow::{Context, Result, ensure};
use tensorite::Tensor;
use tensorite_media::{Port, encode, reals};

use crate::args::FeedArgs;
use crate::inputs::{self, Input};
use crate::runner::Runner;
use crate::source::{Kind, Source};
use crate::terminal::note;
use crate::{random, sources};

/// For each input of A, the position of B's: by name if all have a namesake, and else in order.
pub fn partners([a, b]: &[Runner; 2]) -> Result<Vec<usize>> {
    let names = [&a.inputs, &b.inputs].map(|ports| sources::names(ports));
    ensure!(a.inputs.len() == b.inputs.len(), "A takes the inputs {:?}, but B takes {:?}", names[0], names[1]);
    let by_name: Option<Vec<_>> = names[0].iter().map(|name| names[1].iter().position(|own| own == name)).collect();
    let is_one_to_one =
        |found: &Vec<usize>| found.iter().collect::<std::collections::HashSet<_>>().len() == found.len();
    Ok(by_name.filter(is_one_to_one).unwrap_or_else(|| (0..a.inputs.len()).collect()))
}

/// One input of both models.
struct Shared {
    positions: [usize; 2],
    /// Each side's data. One that has none gets the other's real values.
    inputs: [Option<Input>; 2],
}

pub struct Feed(Vec<Shared>);

fn is_quantized(port: &Port) -> bool {
    port.dtype().is_integer() && port.info.quantization.is_some()
}

impl Feed {
    pub fn load(
        runners: &[Runner; 2],
        partners: &[usize],
        sources: &[Option<Source>],
        args: &FeedArgs,
    ) -> Result<Feed> {
        let (mut shared, mut random) = (Vec::new(), fastrand::Rng::with_seed(0));
        for (position, (source, &partner)) in sources.iter().zip(partners).enumerate() {
            let ports = [&runners[0].inputs[position], &runners[1].inputs[partner]];
            let mut load = |side: usize| match source {
                Some(source) => inputs::load(ports[side], source, args),
                None => {
                    note(format_args!("input {:?} was not given, so it gets seeded random data", ports[0].name));
                    let shape =
                        random::sized(ports[side], args.preparation.size).unwrap_or(ports[side].info.shape.clone());
                    random::input(ports[side], &shape, &mut random).map(Input::Tensor)
                }
            };
            // Where nothing says what values a picture has, a quantized input's range is the best evidence.
            let (plain, kind) = (
                usize::from(is_quantized(ports[0]) && !is_quantized(ports[1])),
                source.as_ref().map(|it| it.kind(ports[0])),
            );
            let is_unsaid = args.preparation.range.is_none() && ports[plain].metadata.mean.is_empty();
            let prefers_levels = is_quantized(ports[1 - plain]) && !is_quantized(ports[plain]) && is_unsaid;
            let lead = if prefers_levels && matches!(kind, None | Some(Kind::Picture)) { 1 - plain } else { plain };

            let mut inputs = [None, None];
            let is_alike = ports[0].info.shape == ports[1].info.shape
                && (ports[0].dtype() == ports[1].dtype()
                    || ports.iter().all(|port| port.dtype().is_float() || is_quantized(port)));
            match load(lead) {
                Ok(input) if is_alike => inputs[lead] = Some(input),
                Ok(input) => (inputs[lead], inputs[1 - lead]) = (Some(input), Some(load(1 - lead)?)),
                // A file of levels suits only the quantized side.
                Err(error) if is_alike && ports[0].dtype() != ports[1].dtype() => {
                    inputs[1 - lead] = Some(load(1 - lead).map_err(|_| error)?)
                }
                Err(error) => return Err(error),
            }
            shared.push(Shared { positions: [position, partner], inputs });
        }
        Ok(Feed(shared))
    }

    pub fn windows(&self) -> usize {
        self.0.iter().flat_map(|shared| shared.inputs.iter().flatten()).map(Input::windows).fold(1, usize::max)
    }

    pub fn set(&self, runners: &mut [Runner; 2], window: usize) -> Result<()> {
        for (Shared { positions, inputs }, side) in self.0.iter().flat_map(|shared| [(shared, 0), (shared, 1)]) {
            let from = if inputs[side].is_some() { side } else { 1 - side };
            let tensor = inputs[from].as_ref().context("an input is missing")?.window(window)?.0;
            let tensor =
                converted(tensor, &runners[from].inputs[positions[from]], &runners[side].inputs[positions[side]])?;
            runners[side].interpreter.set_input(positions[side], &tensor).context(["A", "B"][side])?;
        }
        Ok(())
    }
}

fn converted(tensor: Tensor, from: &Port, to: &Port) -> Result<Tensor> {
    if from.dtype() == to.dtype()
        && (from.info.quantization == to.info.quantization || !is_quantized(from) || !is_quantized(to))
    {
        return Ok(tensor);
    }
    let tensor = tensor.with_quantization(from.info.quantization.clone().filter(|_| is_quantized(from)))?;
    Ok(encode(reals(&tensor)?, tensor.shape(), to.dtype(), to.info.quantization.as_ref())?)
}
