//! `tensorite compare`.

mod chart;
mod difference;
mod feeding;
mod layers;
mod matching;
mod verdict;

use std::io::Write;

use anyhow::{Context, Result, ensure};
use difference::Difference;
use layers::Layer;
use tensorite::DType;
use verdict::Verdict;

use crate::args::{CompareArgs, Usage};
use crate::outputs::{protect, write_text};
use crate::runner::Runner;
use crate::sources;
use crate::terminal::{self, note};

/// What has been measured over the runs so far.
struct Comparison {
    /// Those of A and of B.
    layers: [Vec<Layer>; 2],
    pairs: Vec<(matching::Pair, Difference)>,
}

impl Comparison {
    fn new(runners: &[Runner; 2]) -> Result<Comparison> {
        let layers = [layers::of(&runners[0])?, layers::of(&runners[1])?];
        let pairs = matching::pairs(&layers[0], &layers[1]).into_iter().map(|pair| (pair, Difference::default()));
        Ok(Comparison { pairs: pairs.collect(), layers })
    }

    fn add(&mut self, runners: &[Runner; 2]) -> Result<()> {
        for (pair, difference) in &mut self.pairs {
            let values = |side: usize| layers::values(&runners[side], self.layers[side][pair.layers[side]].tensor);
            // A branch may not run every time.
            if let (Some(reference), Some(checked)) = (values(0)?, values(1)?) {
                difference.add(&reference, &checked);
            }
        }
        Ok(())
    }
}

pub fn compare(args: &CompareArgs, out: &mut dyn Write) -> Result<()> {
    let paths = [&args.reference, &args.model];
    if let Some(chart) = &args.chart {
        paths.iter().try_for_each(|model| protect(chart, None, model))?;
        let is_svg = chart.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg"));
        ensure!(is_svg, Usage("--chart must name an .svg file".into()));
    }
    let load = |side: usize| {
        let devices = args.devices.iter().map(|devices| devices[side]);
        Runner::load_with(
            paths[side],
            &args.feed,
            &devices.fold(args.feed.loading.for_models(), |it, on| it.device(on)),
            true,
        )
    };
    let mut runners = [load(0)?, load(1)?];
    if paths[0] == paths[1] && args.devices.is_none() {
        note("A and B are one model on one device; --devices cpu,gpu puts it on two");
    }
    let partners = feeding::partners(&runners)?;
    let given = sources::assign(&runners[0].inputs, &args.feed)?;
    sources::check_flags(&args.feed, &given.kinds(&runners[0].inputs), true)?;

    let (mut comparison, mut runs) = (None, 0);
    for set in given.sets() {
        runners.iter_mut().try_for_each(|runner| runner.interpreter.reset())?;
        let feed = feeding::Feed::load(&runners, &partners, &set, &args.feed)?;
        for window in 0..feed.windows() {
            feed.set(&mut runners, window)?;
            runners.iter_mut().try_for_each(Runner::run)?;
            comparison
                .take()
                .map_or_else(|| Comparison::new(&runners), Ok)
                .map(|it| comparison.insert(it))?
                .add(&runners)?;
            runs += 1;
        }
    }
    let tolerance = args.tolerance.unwrap_or_else(|| usual_tolerance(&runners));
    let verdict = Verdict::new(&comparison.context("there was nothing to run")?, tolerance, runs)?;
    if let Some(path) = &args.chart {
        let [a, b] = paths.map(|path| path.file_name().unwrap_or_default().to_string_lossy());
        let on = |side: usize| args.devices.map(|devices| format!(" on the {}", devices[side])).unwrap_or_default();
        let svg = chart::svg(&verdict, &format!("{b}{} against {a}{}", on(1), on(0)));
        write_text(path, |file| file.write_all(svg.as_bytes()))?;
    }
    Ok(if args.json { terminal::json(out, &verdict.to_json()) } else { verdict.print(out) }?)
}

/// Well above what the coarsest numbers in either model cost by rounding alone.
fn usual_tolerance(runners: &[Runner; 2]) -> f64 {
    let tensors = runners.iter().flat_map(|runner| runner.interpreter.model().subgraphs()).flatten();
    let tolerance = |info: tensorite::TensorInfo| match info.dtype {
        Some(dtype) if dtype.is_packed() || dtype.is_integer() && info.quantization.is_some() => 0.05,
        Some(DType::F16 | DType::BF16) => 0.01,
        _ => 0.0,
    };
    tensors.map(tolerance).fold(1e-4, f64::max)
}
