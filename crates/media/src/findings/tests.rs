use fastrand::Rng;
use tensorite::{Buffer, Model};
use tensorite_graph::{Anchors, Extras, Yolo};

use super::suppression::{Candidate, Rivals, suppress};
use super::*;
use crate::{Fit, Frame, LabelFile};

fn candidate(score: f32, centre: [f32; 2], size: [f32; 2], angle: Option<f32>) -> Candidate {
    Candidate { index: 0, class: 0, score, centre, size, angle }
}

#[test]
fn turned_boxes_hide_each_other_only_if_they_lie_alike() {
    let kept = |angle| {
        let pair =
            [(0.9, 0.5), (0.8, angle)].map(|(score, angle)| candidate(score, [50.0; 2], [40.0, 4.0], Some(angle)));
        suppress(pair.into(), Rivals::SameClass, 0.7, None).len()
    };
    assert_eq!([0.5, 0.51, 0.5 + std::f32::consts::PI, 1.0, -0.5].map(kept), [1, 1, 1, 2, 2]);
}

#[test]
fn a_hidden_box_hides_no_other() {
    let row = [(0.9, 0.0), (0.8, 3.0), (0.7, 6.0)].map(|(score, x)| candidate(score, [x, 0.0], [10.0; 2], None));
    let scores = |rivals| suppress(row.into(), rivals, 0.5, None).iter().map(|it| it.score).collect::<Vec<_>>();
    assert_eq!((scores(Rivals::All), scores(Rivals::None)), (vec![0.9, 0.7], vec![0.9, 0.8, 0.7]));
}

fn random_detector(rng: &mut Rng) -> Option<Detector> {
    let sizes = [0, 1, 2, 3, 4, 6, 17, usize::MAX];
    let [a, b, c, d, e] = [(); 5].map(|()| sizes[rng.usize(..sizes.len())]);
    let points = Extras::Keypoints { count: rng.bool().then_some(a), values: b };
    let extras = [None, Some(Extras::None), Some(Extras::Mask), Some(Extras::Angle), Some(points)][rng.usize(..5)];
    let anchors = Anchors {
        boxes: vec![[0.5; 4]; a.min(17)],
        scales: [rng.f32().round(); 4],
        offsets: b,
        classes: c,
        first_keypoint: d,
        keypoints: e,
        keypoint_values: a,
        has_log_sizes: rng.bool(),
        has_logits: rng.bool(),
    };
    let yolo = Yolo { extras, is_finished: rng.u8(..4) == 0, is_transformer: rng.u8(..8) == 0 };
    [None, Some(Detector::Yolo(yolo)), Some(Detector::Anchors(anchors.into()))][rng.usize(..3)].clone()
}

fn random_output(rng: &mut Rng) -> Tensor {
    let sizes = [0, 1, 1, 2, 3, 4, 4, 6, 6, 7, 16, 17, 17, 56];
    let mut shape: Vec<_> = (0..rng.usize(..4)).map(|_| sizes[rng.usize(..sizes.len())]).collect();
    shape.splice(..0, (rng.u8(..8) > 0).then_some(1));
    let (scale, wild) =
        ([1.0, 1.0, 40.0][rng.usize(..3)], [f32::NAN, f32::INFINITY, -1e30, 0.0, 0.0, 0.0][rng.usize(..6)]);
    let count = shape.iter().product();
    let values = (0..count).map(|_| if rng.u8(..8) == 0 { wild } else { rng.f32() * scale }).collect();
    Tensor::from_buffer(Buffer::from_vec::<f32>(values), &shape).unwrap()
}

/// A model chooses its outputs' shapes, their values and its metadata.
#[test]
fn any_outputs_give_findings_within_the_picture_or_an_error() {
    let model = Model::load("../tensorite/tests/models/dense.tflite").unwrap();
    let (port, mut rng) = (Port::all(&model.interpreter().unwrap())[1][0].clone(), Rng::with_seed(1));
    let (labels, layout) = (LabelFile::parse("two".into(), "a\nb").unwrap(), "xy_s".parse().unwrap());
    let mut boxes = 0;
    for _ in 0..3000 {
        let outputs: Vec<_> = (0..rng.usize(1..3)).map(|_| random_output(&mut rng)).collect();
        let ports = vec![Port { detector: random_detector(&mut rng), ..port.clone() }; outputs.len()];
        let own = [rng.u32(1..40), rng.u32(1..40)];
        let frame = Frame::new(own, [32; 2], [Fit::Stretch, Fit::Letterbox, Fit::Crop][rng.usize(..3)], rng.bool());
        let rules = Rules {
            labels: (rng.u8(..4) == 0).then_some(&labels),
            activation: [Activation::Sigmoid, Activation::Softmax].get(rng.usize(..6)).copied(),
            decoding: [Decoding::Yolo, Decoding::YoloPose, Decoding::YoloObb].get(rng.usize(..9)).copied(),
            keypoints: (rng.u8(..8) == 0).then_some(&layout),
            picture: (rng.u8(..4) > 0).then_some(frame),
            ..Rules::default()
        };
        let Ok(Reading { findings, .. }) = rules.interpret(&ports, &outputs, None) else { continue };
        assert!(findings_json(&findings).is_object());
        #[cfg(feature = "files")]
        assert_eq!(crate::files::draw(&image::RgbImage::new(own[0], own[1]), &findings).is_ok(), !findings.is_empty());
        if let (Some(Finding::Detections { found, .. }), Some(_)) = (findings.first(), rules.picture) {
            let is_inside = |(at, edge): (usize, &f32)| edge.is_nan() || (0.0..=own[at % 2] as f32).contains(edge);
            assert!(found.iter().all(|it| it.edges.iter().enumerate().all(is_inside)));
            boxes += found.len();
        }
    }
    assert!(boxes > 300, "{boxes}");
}
