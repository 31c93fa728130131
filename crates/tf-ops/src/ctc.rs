//! Decoders for connectionist temporal classification, on `[time, batch, classes]` logits.

use std::cmp::{Ordering, Reverse};
use std::collections::{BinaryHeap, HashMap};

use tensorite_buffer::{Charge, afford};
use tensorite_graph::compose::{axis_of, dims_of, size_of};
use tensorite_graph::{Result, Value, ensure};

use crate::Operand::Float;
use crate::{Definition, OpCall, op};

pub const OPS: &[Definition] =
    &[op("CTCGreedyDecoder", &[Float], greedy), op("CTCBeamSearchDecoder", &[Float], search)];

/// The log of no probability.
const NEVER: f32 = f32::NEG_INFINITY;

struct Frames {
    scores: Vec<f32>,
    lengths: Vec<usize>,
    classes: usize,
}

impl Frames {
    fn new(c: &OpCall, scores: &Value) -> Result<Frames> {
        let ([time, batch, classes], lengths) = (dims_of(scores, "the logits")?, c.sizes(1)?.into_vec());
        let suits = classes > 0 && lengths.len() == batch && lengths.iter().all(|&length| length <= time);
        ensure!(suits, "the lengths {lengths:?} do not suit logits of shape {:?}", scores.shape());
        Ok(Frames { scores: scores.to_vec()?, lengths, classes })
    }

    /// One item's scores, step by step.
    fn of(&self, item: usize) -> impl Iterator<Item = &[f32]> {
        self.scores.chunks(self.classes).skip(item).step_by(self.lengths.len()).take(self.lengths[item])
    }
}

/// A label sequence for each item, as the indices, values and shape of a sparse matrix.
fn sparse(c: &OpCall, rows: &[Vec<usize>]) -> Result<[Value; 3]> {
    let (count, longest) = (rows.iter().map(Vec::len).sum(), rows.iter().map(Vec::len).max().unwrap_or(0));
    let places = rows.iter().enumerate().flat_map(|(row, labels)| (0..labels.len()).flat_map(move |at| [row, at]));
    Ok([c.counts(places, &[count, 2])?, c.counts(rows.concat(), &[count])?, c.counts([rows.len(), longest], &[2])?])
}

fn greedy(c: &OpCall) -> Result<Vec<Value>> {
    let frames = Frames::new(c, c.input(0)?)?;
    let blank = axis_of(c.attrs.int("blank_index", -1), frames.classes)?;
    let (mut rows, mut costs) = (Vec::new(), Vec::new());
    for item in 0..frames.lengths.len() {
        let first_largest = |scores: &[f32]| {
            scores.iter().copied().enumerate().reduce(|best, next| if next.1 > best.1 { next } else { best })
        };
        let (mut labels, scores): (Vec<usize>, Vec<f32>) = frames.of(item).filter_map(first_largest).unzip();
        if c.attrs.flag("merge_repeated") {
            labels.dedup();
        }
        labels.retain(|&label| label != blank);
        rows.push(labels);
        costs.push(-scores.iter().sum::<f32>());
    }
    Ok([&sparse(c, &rows)?[..], &[c.b.constant(costs, &[rows.len(), 1])?]].concat())
}

/// Gives every path's indices, then their values, their shapes, and the log probabilities.
fn search(c: &OpCall) -> Result<Vec<Value>> {
    let frames = Frames::new(c, &c.b.log_softmax(c.input(0)?, -1)?)?;
    let (width, wanted) = (size_of(c.attrs.int("beam_width", 0))?, size_of(c.attrs.int("top_paths", 0))?);
    ensure!((1..=width).contains(&wanted), "a beam of width {width} cannot give {wanted} paths");
    afford(wanted, (frames.lengths.len() + 1).saturating_mul(256))?;
    let (mut paths, mut scores) = (vec![Vec::new(); wanted], Vec::new());
    for item in 0..frames.lengths.len() {
        let mut beam = Beam::new(width);
        frames.of(item).try_for_each(|logs| beam.step(logs))?;
        let best = beam.take_ranked();
        ensure!(best.len() >= wanted, "item {item} has {} paths, and not the {wanted} asked for", best.len());
        for (rows, leaf) in paths.iter_mut().zip(best) {
            let mut labels = beam.labels(leaf.prefix);
            if c.attrs.flag_or("merge_repeated", true) {
                labels.dedup();
            }
            rows.push(labels);
            scores.push(leaf.total);
        }
    }
    let matrices = paths.iter().map(|rows| sparse(c, rows)).collect::<Result<Vec<_>>>()?;
    let parts = (0..3).flat_map(|part| matrices.iter().map(move |matrix| matrix[part].clone()));
    Ok(parts.chain([c.b.constant(scores, &[frames.lengths.len(), wanted])?]).collect())
}

fn log_add(a: f32, b: f32) -> f32 {
    if a == NEVER || b == NEVER { a.max(b) } else { a.max(b) + (-(a - b).abs()).exp().ln_1p() }
}

/// The log probabilities of a prefix's alignments: those that end in a blank, in its label, and all.
#[derive(Clone, Copy)]
struct Odds {
    blank: f32,
    label: f32,
    total: f32,
}

const NO_ODDS: Odds = Odds { blank: NEVER, label: NEVER, total: NEVER };

struct Prefix {
    /// The prefix one shorter, and the label that follows it. The empty prefix has none.
    origin: Option<(usize, usize)>,
    before: Odds,
    now: Odds,
}

impl Prefix {
    /// The odds of reaching the next step ready for `label`, which needs a blank if it repeats the last.
    fn ready_for(&self, label: usize) -> f32 {
        if self.origin.is_some_and(|(_, last)| last == label) { self.before.blank } else { self.before.total }
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Leaf {
    total: f32,
    prefix: usize,
}

impl Eq for Leaf {}

impl Ord for Leaf {
    fn cmp(&self, other: &Leaf) -> Ordering {
        self.total.total_cmp(&other.total).then(other.prefix.cmp(&self.prefix))
    }
}

impl PartialOrd for Leaf {
    fn partial_cmp(&self, other: &Leaf) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// A prefix beam search. The last class is the blank.
struct Beam {
    width: usize,
    prefixes: Vec<Prefix>,
    by_origin: HashMap<(usize, usize), usize>,
    leaves: BinaryHeap<Reverse<Leaf>>,
    charge: Charge,
}

impl Beam {
    fn new(width: usize) -> Beam {
        let empty = Prefix { origin: None, before: NO_ODDS, now: Odds { blank: 0.0, label: NEVER, total: 0.0 } };
        let leaves = [Reverse(Leaf { total: 0.0, prefix: 0 })].into();
        Beam { width, prefixes: vec![empty], by_origin: HashMap::new(), leaves, charge: Charge::default() }
    }

    /// Empties the beam, likeliest first.
    fn take_ranked(&mut self) -> Vec<Leaf> {
        std::mem::take(&mut self.leaves).into_sorted_vec().into_iter().map(|leaf| leaf.0).collect()
    }

    fn labels(&self, prefix: usize) -> Vec<usize> {
        let origins = std::iter::successors(self.prefixes[prefix].origin, |&(parent, _)| self.prefixes[parent].origin);
        let mut labels: Vec<usize> = origins.map(|(_, label)| label).collect();
        labels.reverse();
        labels
    }

    fn admits(&self, total: f32) -> bool {
        total > NEVER && (self.leaves.len() < self.width || self.leaves.peek().is_some_and(|last| total > last.0.total))
    }

    fn step(&mut self, logs: &[f32]) -> Result<()> {
        let (ranked, blank) = (self.take_ranked(), logs.len() - 1);
        ranked.iter().for_each(|leaf| self.prefixes[leaf.prefix].before = self.prefixes[leaf.prefix].now);
        for &Leaf { prefix, .. } in &ranked {
            let Prefix { origin, before, .. } = self.prefixes[prefix];
            let label = origin.map_or(NEVER, |(parent, label)| {
                let parent = &self.prefixes[parent];
                log_add(before.label, if parent.now.total > NEVER { parent.ready_for(label) } else { NEVER })
                    + logs[label]
            });
            let blank = before.total + logs[blank];
            let total = log_add(blank, label);
            self.prefixes[prefix].now = Odds { blank, label, total };
            self.leaves.push(Reverse(Leaf { total, prefix }));
        }
        for leaf in ranked {
            if self.admits(self.prefixes[leaf.prefix].before.total) {
                (0..blank).try_for_each(|label| self.extend(leaf.prefix, label, logs[label]))?;
            }
        }
        Ok(())
    }

    fn extend(&mut self, parent: usize, label: usize, log: f32) -> Result<()> {
        let (total, known) =
            (self.prefixes[parent].ready_for(label) + log, self.by_origin.get(&(parent, label)).copied());
        if known.is_some_and(|child| self.prefixes[child].now.total > NEVER) {
            return Ok(());
        }
        if !self.admits(total) {
            // As in TensorFlow, a prefix that has just left the beam and cannot return is not extended either.
            known.into_iter().for_each(|child| self.prefixes[child].before = NO_ODDS);
            return Ok(());
        }
        if self.leaves.len() == self.width
            && let Some(Reverse(last)) = self.leaves.pop()
        {
            self.prefixes[last.prefix].now = NO_ODDS;
        }
        if known.is_none() {
            self.charge.add(4, size_of_val(&self.prefixes[0]))?;
            self.by_origin.insert((parent, label), self.prefixes.len());
            self.prefixes.push(Prefix { origin: Some((parent, label)), before: NO_ODDS, now: NO_ODDS });
        }
        let prefix = known.unwrap_or(self.prefixes.len() - 1);
        self.prefixes[prefix].now = Odds { blank: NEVER, label: total, total };
        self.leaves.push(Reverse(Leaf { total, prefix }));
        Ok(())
    }
}
