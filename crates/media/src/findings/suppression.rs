//! Choosing among a detector's overlapping boxes.

use super::by_score;

/// These bound the time, and are Ultralytics's.
const MOST_CANDIDATES: usize = 30_000;
const MOST_KEPT: usize = 300;

#[derive(Clone, Copy)]
pub struct Candidate {
    /// Its place among the model's boxes.
    pub index: usize,
    pub class: usize,
    pub score: f32,
    pub centre: [f32; 2],
    pub size: [f32; 2],
    /// In radians, clockwise on the picture.
    pub angle: Option<f32>,
}

impl Candidate {
    /// Left, top, right and bottom, before it is turned.
    pub fn edges(&self) -> [f32; 4] {
        let ([x, y], [width, height]) = (self.centre, self.size);
        [x - width / 2.0, y - height / 2.0, x + width / 2.0, y + height / 2.0]
    }

    pub fn corners(&self) -> [[f32; 2]; 4] {
        let (([x, y], [width, height]), (sin, cos)) = ((self.centre, self.size), self.angle.unwrap_or(0.0).sin_cos());
        [[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]].map(|[across, down]| {
            [x + across * width * cos - down * height * sin, y + across * width * sin + down * height * cos]
        })
    }

    /// The intersection over the union.
    fn overlap(&self, other: &Candidate) -> f32 {
        if self.angle.is_some() {
            return self.likeness(other);
        }
        let (a, b) = (self.edges(), other.edges());
        let shared = |axis: usize| (a[axis + 2].min(b[axis + 2]) - a[axis].max(b[axis])).max(0.0);
        let shared = shared(0) * shared(1);
        shared / (self.size[0] * self.size[1] + other.size[0] * other.size[1] - shared)
    }

    /// What stands for it between turned boxes: one less the Hellinger distance of the Gaussians with their moments.
    fn likeness(&self, other: &Candidate) -> f32 {
        let covariance = |it: &Candidate| {
            let [along, across] = it.size.map(|size| f64::from(size).powi(2) / 12.0);
            let (sin, cos) = f64::from(it.angle.unwrap_or(0.0)).sin_cos();
            [
                along * cos * cos + across * sin * sin,
                along * sin * sin + across * cos * cos,
                (along - across) * sin * cos,
            ]
        };
        let determinant = |[xx, yy, xy]: [f64; 3]| xx * yy - xy * xy;
        let (a, b) = (covariance(self), covariance(other));
        let mean @ [xx, yy, xy] = [0, 1, 2].map(|at| a[at].midpoint(b[at]));
        let [x, y] = [0, 1].map(|axis| f64::from(self.centre[axis] - other.centre[axis]));
        let apart = (yy * x * x - 2.0 * xy * x * y + xx * y * y) / determinant(mean) / 8.0;
        let shared = (-apart).exp() * ((determinant(a) * determinant(b)).sqrt() / determinant(mean)).sqrt();
        (1.0 - (1.0 - shared).abs().sqrt()) as f32
    }
}

/// Which boxes may hide each other.
#[derive(Clone, Copy, PartialEq)]
pub enum Rivals {
    None,
    SameClass,
    All,
}

/// The best candidates in order, less those that overlap a better rival by more than `most_overlap`.
pub fn suppress(
    mut candidates: Vec<Candidate>,
    rivals: Rivals,
    most_overlap: f32,
    top: Option<usize>,
) -> Vec<Candidate> {
    candidates.sort_by(|a, b| by_score(a.score, b.score));
    let mut kept: Vec<Candidate> = Vec::new();
    for next in candidates.into_iter().take(MOST_CANDIDATES) {
        let is_rival =
            |better: &&Candidate| rivals == Rivals::All || rivals == Rivals::SameClass && better.class == next.class;
        if kept.len() == top.unwrap_or(MOST_KEPT) {
            break;
        } else if !kept.iter().filter(is_rival).any(|better| better.overlap(&next) > most_overlap) {
            kept.push(next);
        }
    }
    kept
}
