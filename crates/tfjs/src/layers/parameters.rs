//! Finds each layer's weights by name.
//!
//! One kernel may be saved as `lstm/kernel` (TF.js), `lstm/lstm_cell_3/kernel` (Keras 2),
//! `sequential/lstm/lstm_cell/kernel` (Keras 3) or `lstm/vars/0` (a `.keras` archive).

use std::cmp::Reverse;
use std::collections::HashMap;

use tensorite_graph::{Result, bail};

use crate::Weights;

/// One of the models and layers around a weight.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scope {
    pub name: String,
    /// A model's name tells weights apart, but cannot by itself claim one.
    pub is_model: bool,
}

/// Gives out indices into the weights.
pub struct Parameters<'a> {
    paths: Vec<Vec<&'a str>>,
    /// The weights that have a given part in their path, and a given last part.
    by_part: HashMap<(&'a str, &'a str), Vec<usize>>,
    taken: Vec<bool>,
    answers: HashMap<(Vec<Scope>, &'static str), usize>,
}

impl<'a> Parameters<'a> {
    pub fn new(weights: &'a Weights) -> Parameters<'a> {
        let paths: Vec<Vec<&str>> =
            weights.all.iter().map(|(name, _)| name.trim_end_matches(":0").split('/').collect()).collect();
        let mut by_part: HashMap<_, Vec<usize>> = HashMap::new();
        for (index, path) in paths.iter().enumerate() {
            if let [parts @ .., last] = &path[..] {
                parts.iter().for_each(|part| by_part.entry((*part, *last)).or_default().push(index));
            }
        }
        Parameters { taken: vec![false; paths.len()], paths, by_part, answers: HashMap::new() }
    }

    /// The weight of the innermost scope that has one of `names`, which spaces separate, or that is numbered `position`.
    pub fn find(&mut self, scopes: &[Scope], names: &'static str, position: usize) -> Result<usize> {
        let key = (scopes.to_vec(), names);
        if let Some(&index) = self.answers.get(&key) {
            return Ok(index);
        }
        let position = position.to_string();
        let mut candidates = Vec::new();
        for owner in scopes.iter().filter(|scope| !scope.is_model) {
            for name in names.split(' ').chain([position.as_str()]) {
                let found = self.by_part.get(&(owner.name.as_str(), name)).map_or(&[][..], Vec::as_slice);
                candidates.extend_from_slice(found);
            }
        }
        let rank = |&index: &usize| {
            let path = &self.paths[index];
            let shared = scopes.iter().filter(|scope| path.contains(&scope.name.as_str())).count();
            (Reverse(shared), self.taken[index], path.len(), index)
        };
        let Some(index) = candidates.into_iter().min_by_key(rank) else {
            bail!("its weight {:?} is not in the manifest", names.split(' ').next().unwrap_or_default());
        };
        self.taken[index] = true;
        self.answers.insert(key, index);
        Ok(index)
    }
}
