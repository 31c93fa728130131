//! Sums of products in Einstein's notation.

use std::borrow::Borrow;

use super::layout::{Pattern, pattern_of};
use crate::{Builder, MAX_RANK, Reduce, Result, Shape, Value, bail, ensure};

/// An axis's name: a letter's code, or below those the distance of an axis from the end of an ellipsis.
type Label = usize;

/// A tensor with a distinct label on each axis.
struct Term {
    value: Value,
    labels: Vec<Label>,
}

impl Term {
    fn size(&self, label: Label) -> Option<usize> {
        self.labels.iter().position(|&own| own == label).map(|axis| self.value.shape()[axis])
    }
}

impl dyn Builder + '_ {
    /// NumPy's `einsum`, with ellipses, repeated labels and an optional `->`. Operands multiply from left to right.
    pub fn einsum(&self, equation: &str, operands: &[impl Borrow<Value>]) -> Result<Value> {
        let operands: Vec<&Value> = operands.iter().map(Borrow::borrow).collect();
        self.contract(&equation.replace(' ', ""), &operands).map_err(|error| error.within(format_args!("{equation:?}")))
    }

    fn contract(&self, equation: &str, operands: &[&Value]) -> Result<Value> {
        let (left, right) = equation.split_once("->").map_or((equation, None), |(left, right)| (left, Some(right)));
        ensure!(left.split(',').count() == operands.len(), "the equation does not suit {} operands", operands.len());
        let mut inputs = Vec::new();
        for (text, operand) in left.split(',').zip(operands) {
            let labels = parse(text, operand.rank().saturating_sub(text.len().saturating_sub(3)))?;
            ensure!(labels.len() == operand.rank(), "{text:?} does not suit shape {:?}", operand.shape());
            inputs.push(labels);
        }
        let mut uses = [0usize; 128];
        inputs.iter().flatten().for_each(|&label| uses[label] += 1);
        let unnamed = uses[..MAX_RANK].iter().filter(|&&count| count > 0).count();
        let output = match right {
            Some(text) => parse(text, unnamed)?,
            None => (0..unnamed).rev().chain((MAX_RANK..128).filter(|&label| uses[label] == 1)).collect(),
        };
        for (axis, label) in output.iter().enumerate() {
            ensure!(
                uses[*label] > 0 && !output[..axis].contains(label),
                "a label of the result is unknown or repeated"
            );
        }

        let mut result: Option<Term> = None;
        for (operand, labels) in operands.iter().zip(&inputs) {
            labels.iter().for_each(|&label| uses[label] -= 1);
            let needed = |label: Label| uses[label] > 0 || output.contains(&label);
            let term = self.diagonals(operand, labels)?;
            result = Some(match result {
                None => self.sum_out(term, &needed)?,
                Some(left) => {
                    let right = self.sum_out(term, &|label| needed(label) || left.labels.contains(&label))?;
                    self.multiply(left, right, &needed)?
                }
            });
        }
        let Some(result) = result else { bail!("there are no operands") };
        self.grouped(&result, &output.iter().map(std::slice::from_ref).collect::<Vec<_>>())
    }

    /// Merges axes that share a label.
    fn diagonals(&self, x: &Value, all: &[Label]) -> Result<Term> {
        let (mut labels, mut pattern) = (Vec::new(), Pattern::new());
        for (&label, (size, stride)) in all.iter().zip(pattern_of(x.shape())) {
            if let Some(axis) = labels.iter().position(|&seen| seen == label) {
                ensure!(pattern[axis].0 == size, "axes of shape {:?} share a label but not a size", x.shape());
                pattern[axis].1 += stride;
            } else {
                labels.push(label);
                pattern.push((size, stride));
            }
        }
        Ok(Term { value: self.walk(x, 0, &pattern)?, labels })
    }

    fn sum_out(&self, term: Term, needed: &dyn Fn(Label) -> bool) -> Result<Term> {
        let axes: Vec<i64> =
            (0..).zip(&term.labels).filter(|(_, label)| !needed(**label)).map(|(axis, _)| axis).collect();
        let value = self.reduce(Reduce::Sum, &term.value, &axes, false)?;
        Ok(Term { value, labels: term.labels.into_iter().filter(|&label| needed(label)).collect() })
    }

    /// The term with one axis for each group of its labels.
    fn grouped(&self, term: &Term, groups: &[&[Label]]) -> Result<Value> {
        let axes = groups.iter().copied().flatten().filter_map(|label| term.labels.iter().position(|own| own == label));
        let shape = groups.iter().map(|group| group.iter().filter_map(|&label| term.size(label)).product());
        self.rearrange(&term.value, term.value.shape(), &axes.collect::<Shape>(), &shape.collect::<Shape>())
    }

    fn multiply(&self, left: Term, right: Term, needed: &dyn Fn(Label) -> bool) -> Result<Term> {
        // An axis of size 1 that the other side broadcasts simply goes.
        let trim = |term: Term, other: &Term| {
            let kept = |label| term.size(label) != Some(1) || other.size(label).is_none_or(|size| size == 1);
            let labels: Vec<Label> = term.labels.iter().copied().filter(|&label| kept(label)).collect();
            let shape: Shape = labels.iter().filter_map(|&label| term.size(label)).collect();
            self.with_shape(&term.value, &shape).map(|value| Term { value, labels })
        };
        let left = trim(left, &right)?;
        let right = trim(right, &left)?;
        let (shared, rows): (Vec<Label>, Vec<Label>) =
            left.labels.iter().partition(|label| right.labels.contains(label));
        let agree = shared.iter().all(|&label| left.size(label) == right.size(label));
        ensure!(agree, "shapes {:?} and {:?} differ on a shared label", left.value.shape(), right.value.shape());
        let (batch, inner): (Vec<Label>, Vec<Label>) = shared.iter().partition(|&&label| needed(label));
        let columns: Vec<Label> = right.labels.iter().copied().filter(|label| !shared.contains(label)).collect();

        let (a, b) =
            (self.grouped(&left, &[&batch, &rows, &inner])?, self.grouped(&right, &[&batch, &inner, &columns])?);
        let labels = [batch, rows, columns].concat();
        let shape: Shape = labels.iter().filter_map(|&label| left.size(label).or(right.size(label))).collect();
        self.sum_out(Term { value: self.with_shape(&self.matmul(&a, &b, false, false)?, &shape)?, labels }, needed)
    }
}

/// The labels of one term, whose ellipsis, if it has one, stands for `unnamed` axes.
fn parse(text: &str, unnamed: usize) -> Result<Vec<Label>> {
    let (before, unnamed, after) =
        text.split_once("...").map_or((text, 0, ""), |(before, after)| (before, unnamed, after));
    let letters = before.bytes().chain(after.bytes()).all(|byte| byte.is_ascii_alphabetic());
    ensure!(letters && text.len() <= MAX_RANK + 3, "{text:?} is not letters with one ellipsis at most");
    Ok(before.bytes().map(Label::from).chain((0..unnamed).rev()).chain(after.bytes().map(Label::from)).collect())
}
