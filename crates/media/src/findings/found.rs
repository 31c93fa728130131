//! What can be found. Places are in pixels of the picture or, without one, in the model's own numbers.

pub struct Class {
    pub index: usize,
    pub label: Option<String>,
    pub score: f32,
}

impl Class {
    pub(super) fn new(index: usize, labels: &[String], score: f32) -> Class {
        Class { index, label: labels.get(index).filter(|label| !label.is_empty()).cloned(), score }
    }

    pub fn name(&self) -> String {
        self.label.clone().unwrap_or_else(|| format!("class {}", self.index))
    }
}

pub struct Keypoint {
    /// Only the 17 points of a body have names.
    pub label: Option<&'static str>,
    pub at: [f32; 2],
    /// In the model's own numbers.
    pub depth: Option<f32>,
    pub score: Option<f32>,
    /// Whether it is sure enough to be drawn.
    pub is_seen: bool,
}

pub struct Detection {
    pub class: Class,
    /// Left, top, right and bottom.
    pub edges: [f32; 4],
    /// Those of a turned box, which `edges` encloses.
    pub corners: Option<[[f32; 2]; 4]>,
    pub keypoints: Vec<Keypoint>,
    /// Which parts of the box belong to the object.
    pub mask: Option<Grid<bool>>,
}

impl Detection {
    pub(super) fn new(class: Class, edges: [f32; 4]) -> Detection {
        Detection { class, edges, corners: None, keypoints: Vec::new(), mask: None }
    }
}

/// Cells, row by row, that are spread over a part of the picture. There is at least one.
pub struct Grid<T> {
    pub width: usize,
    pub cells: Vec<T>,
    /// Left, top, right and bottom.
    pub covers: [f32; 4],
}

impl<T: Copy> Grid<T> {
    pub fn height(&self) -> usize {
        self.cells.len() / self.width
    }

    /// The cell under the middle of a pixel.
    pub fn at(&self, x: u32, y: u32) -> Option<T> {
        let [left, top, right, bottom] = self.covers;
        let cell = |at: u32, start: f32, end: f32, cells: usize| {
            let share = (f64::from(at) + 0.5 - f64::from(start)) / f64::from(end - start);
            (0.0..1.0).contains(&share).then_some(((share * cells as f64) as usize).min(cells - 1))
        };
        Some(self.cells[cell(y, top, bottom, self.height())? * self.width + cell(x, left, right, self.width)?])
    }
}

/// The meaning of some outputs, which go by their positions.
pub enum Finding {
    Classes {
        output: usize,
        title: String,
        top: Vec<Class>,
    },
    Detections {
        outputs: Vec<usize>,
        found: Vec<Detection>,
        unit: &'static str,
        /// Whether the boxes were chosen here, and not by the model.
        is_suppressed: bool,
    },
    Keypoints {
        output: usize,
        title: String,
        points: Vec<Keypoint>,
        unit: &'static str,
    },
    /// A class for each place, and the share of the picture that each class covers.
    Mask {
        output: usize,
        title: String,
        classes: Grid<usize>,
        shares: Vec<Class>,
        is_thresholded: bool,
    },
}

impl Finding {
    pub fn outputs(&self) -> &[usize] {
        match self {
            Finding::Classes { output, .. } | Finding::Keypoints { output, .. } | Finding::Mask { output, .. } => {
                std::slice::from_ref(output)
            }
            Finding::Detections { outputs, .. } => outputs,
        }
    }

    /// Whether it depends on the least score.
    pub(super) fn is_thresholded(&self) -> bool {
        !matches!(self, Finding::Classes { .. } | Finding::Mask { is_thresholded: false, .. })
    }

    pub fn title(&self) -> &str {
        match self {
            Finding::Classes { title, .. } | Finding::Keypoints { title, .. } | Finding::Mask { title, .. } => title,
            Finding::Detections { .. } => "detections",
        }
    }
}
