use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageBuffer, ImageEncoder, Luma, LumaA, Rgb, RgbImage, Rgba, RgbaImage};
use serde_json::json;
use tensorite::Tensor;

use crate::Desk;

/// What the model was given, from the echo of its one input.
fn seen(desk: &Desk, arguments: &str) -> (Vec<usize>, Vec<f32>) {
    desk.run(&format!("run echo.json {arguments} --output out.npy"));
    let tensor = desk.load("out.npy");
    (tensor.shape().to_vec(), tensor.to_vec().unwrap())
}

#[test]
fn the_example_needs_no_flags() {
    let desk = Desk::new();
    desk.bring("examples/shapes.tflite");
    desk.bring("examples/star.png");
    assert!(desk.run("run shapes.tflite star.png").starts_with("star"));
}

#[test]
fn a_half_downloaded_jpeg_is_refused() {
    let desk = Desk::new();
    desk.echo_model(&[("x", &[1, -1, -1, 3])]);
    RgbImage::from_fn(64, 64, |x, y| Rgb([(x * y) as u8; 3])).save(desk.path("in.jpg")).unwrap();
    assert_eq!(seen(&desk, "in.jpg").0, [1, 64, 64, 3]);
    let whole = std::fs::read(desk.path("in.jpg")).unwrap();
    std::fs::write(desk.path("in.jpg"), &whole[..whole.len() - 100]).unwrap();
    desk.fails(1, "run echo.json in.jpg", "cut short");
}

#[test]
fn pictures_take_the_layout_and_range_of_the_input() {
    let desk = Desk::new();
    let picture = RgbaImage::from_fn(2, 1, |x, _| if x == 0 { Rgba([255, 0, 0, 255]) } else { Rgba([0; 4]) });
    for name in ["in.png", "in.BMP", "in.webp"] {
        picture.save(desk.path(name)).unwrap();
        desk.echo_model(&[("x", &[1, -1, -1, 3])]);
        assert_eq!(seen(&desk, name), (vec![1, 1, 2, 3], vec![1.0, 0.0, 0.0, 1.0, 1.0, 1.0]), "{name}");
    }
    assert!(desk.exits(0, "run echo.json in.png").1.contains("assumed to be scaled to 0..1"));
    desk.echo_model(&[("x", &[1, 3, 1, 2])]);
    assert_eq!(seen(&desk, "in.png --range -1,1").1, [1.0, 1.0, -1.0, 1.0, -1.0, 1.0]);
    desk.echo_model(&[("x", &[1, 2, 2, 1])]);
    assert_eq!(
        seen(&desk, "in.png --range 0,255").1.iter().map(|grey| *grey as u8).collect::<Vec<_>>(),
        [76, 255, 76, 255]
    );
    desk.echo_model(&[("x", &[1, 8])]);
    desk.fails(1, "run echo.json in.png", "not a picture");
    desk.write("bad.jpg", "junk");
    desk.fails(1, "run echo.json bad.jpg", "bad.jpg");
}

#[test]
fn a_16_bit_picture_keeps_every_level() {
    let desk = Desk::new();
    ImageBuffer::from_fn(1001, 1, |x, _| Luma([x as u16])).save(desk.path("depth.png")).unwrap();
    ImageBuffer::from_fn(1001, 1, |x, _| LumaA([x as u16, 65535])).save(desk.path("opaque.png")).unwrap();
    desk.echo_model(&[("x", &[1, 1, 1001, 1])]);
    let millimetres: Vec<f32> = (0..=1000u16).map(f32::from).collect();
    for name in ["depth.png", "opaque.png"] {
        assert_eq!(seen(&desk, &format!("{name} --range 0,65535")).1, millimetres);
    }
    assert_eq!(seen(&desk, "depth.png").1[1000], 1000.0 / 65535.0);
    desk.echo_model(&[("x", &[1, 1, 143, 3])]);
    // The filter centres the eleventh pixel on the 74th of the picture.
    assert_eq!(seen(&desk, "depth.png --range 0,65535").1[30..33], [73.0; 3]);
}

#[test]
fn a_photo_is_turned_upright() {
    let desk = Desk::new();
    let mut encoder = PngEncoder::new(std::fs::File::create(desk.path("in.png")).unwrap());
    // One EXIF entry: orientation 6, a quarter turn clockwise.
    encoder.set_exif_metadata(b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0".to_vec()).unwrap();
    encoder.write_image(&[0, 255], 2, 1, ExtendedColorType::L8).unwrap();
    desk.echo_model(&[("x", &[1, -1, -1, 3])]);
    assert_eq!(seen(&desk, "in.png"), (vec![1, 2, 1, 3], vec![0.0, 0.0, 0.0, 1.0, 1.0, 1.0]));
}

#[test]
fn sound_is_mixed_and_cut_into_windows() {
    let desk = Desk::new();
    // Two channels of 16 bits at 8 kHz, as ffmpeg writes them to a pipe.
    let header =
        b"RIFF\xff\xff\xff\xffWAVEfmt \x10\0\0\0\x01\0\x02\0\x40\x1f\0\0\0\x7d\0\0\x04\0\x10\0data\xff\xff\xff\xff";
    std::fs::write(desk.path("in.wav"), [&header[..], &[0, 0x40, 0, 0].repeat(100)].concat()).unwrap();
    desk.echo_model(&[("x", &[1, 80])]);
    assert_eq!(seen(&desk, "in.wav --sample-rate 8000"), (vec![2, 1, 80], [vec![0.25; 100], vec![0.0; 60]].concat()));
    let windows = &desk.json("run echo.json in.wav")["windows"];
    assert_eq!((&windows[2]["start"], &windows[2]["end"], &windows[3]), (&json!(0.01), &json!(0.0125), &json!(null)));
}

#[test]
fn boxes_and_masks_are_drawn_where_they_are() {
    let desk = Desk::new();
    RgbImage::from_fn(200, 100, |x, _| Rgb([if x < 50 { 255 } else { 0 }; 3])).save(desk.path("in.png")).unwrap();
    let drawn = |x, y| image::open(desk.path("out.png")).unwrap().into_rgb8().get_pixel(x, y).0;
    desk.echo_model(&[("x", &[1, 16, 16, 1])]);
    assert_eq!(
        desk.json("run echo.json in.png --draw out.png")["segments"][1],
        json!({"index": 1, "label": "foreground", "share": 0.25})
    );
    assert!(drawn(40, 90) != [255; 3] && drawn(40, 90) != [127; 3] && drawn(60, 90) == [0; 3]);

    desk.echo_model(&[("x", &[1, 8, 8, 3]), ("boxes", &[1, 1, 4]), ("scores", &[1, 1])]);
    desk.save("boxes.npy", Tensor::new([[[0.5f32, 0.5, 0.9, 0.75]]]));
    desk.save("scores.npy", Tensor::new([[0.8f32]]));
    let found = desk.json("run echo.json in.png boxes.npy scores.npy --draw out.png");
    assert_eq!(
        found["detections"][0]["box"],
        json!({"left": 100.0, "top": 50.0, "right": 150.0, "bottom": 90.0, "unit": "pixels"})
    );
    assert!(drawn(100, 70) != [0; 3] && drawn(125, 89) != [0; 3] && drawn(125, 70) == [0; 3]);
}

#[test]
fn every_picture_format_gives_the_same_pixels_also_from_a_pipe() {
    let desk = Desk::new();
    desk.echo_model(&[("x", &[1, -1, -1, 3])]);
    let picture = RgbImage::from_fn(2, 1, |x, _| Rgb([255, 0, 255 * x as u8]));
    ["in.gif", "in.tiff", "in.ppm", "in.pam", "in.png"].iter().for_each(|name| picture.save(desk.path(name)).unwrap());
    desk.write("text.pnm", "P3\r\n# by hand\r\n2 1\r\n15\r\n15 0 0 15 0 15\r\n");
    for name in ["in.gif", "in.tiff", "in.ppm", "in.pam", "in.png", "text.pnm"] {
        assert_eq!(seen(&desk, name).1, [1.0, 0.0, 0.0, 1.0, 0.0, 1.0], "{name}");
        assert_eq!(desk.piped(name, "run echo.json -")[0], desk.run(&format!("run echo.json {name}")), "{name}");
    }
}

#[test]
fn compressed_sound_gives_the_tone_in_its_place() {
    let desk = Desk::new();
    desk.echo_model(&[("x", &[-1])]);
    for (name, slack) in [("tone.flac", 1e-4), ("tone.mp3", 0.05), ("tone.ogg", 0.05)] {
        desk.bring(&format!("crates/cli/tests/media/{name}"));
        let (shape, samples) = seen(&desk, name);
        let tone = |at: usize| 0.5 * (std::f64::consts::TAU * 440.0 * at as f64 / 16000.0).sin() as f32;
        let worst = (500..4300).map(|at| (samples[at] - tone(at)).abs()).fold(0.0, f32::max);
        assert!(shape == [4800] && worst < slack, "{name}: {shape:?}, {worst}");
        assert_eq!(desk.piped(name, "run echo.json -")[0], desk.run(&format!("run echo.json {name}")), "{name}");
    }
    for name in ["tone.flac", "tone.ogg"] {
        let whole = std::fs::read(desk.path(name)).unwrap();
        std::fs::write(desk.path(name), &whole[..whole.len() - 50]).unwrap();
        desk.fails(1, &format!("run echo.json {name}"), "cut short");
    }
    let tagged = [&include_bytes!("../media/tone.flac")[..], b"TAG", &[0; 125]].concat();
    std::fs::write(desk.path("tagged.flac"), tagged).unwrap();
    assert_eq!(seen(&desk, "tagged.flac").0, [4800]);
    // The first part's header gives only its own length.
    std::fs::write(desk.path("joined.mp3"), include_bytes!("../media/tone.mp3").repeat(3)).unwrap();
    assert!(seen(&desk, "joined.mp3").0[0] >= 3 * 4800);
    desk.write("talk.m4a", "\0\0\0\x20ftypM4A ");
    desk.fails(1, "run echo.json talk.m4a", "MP3, FLAC or Ogg Vorbis");
}

#[test]
fn logits_become_probabilities_before_the_windows_are_averaged() {
    let desk = crate::models::desk_with("loudness.tflite");
    desk.bring("crates/cli/tests/media/tone.flac");
    desk.write("labels.txt", "quiet\nloud\n");
    desk.fails(0, "run loudness.tflite tone.flac", "--activation softmax or sigmoid");
    desk.fails(0, "run loudness.tflite tone.flac --labels labels.txt", "are not probabilities");
    // The tone's mean level is 1 / pi, and the second of two windows is half silence.
    let logits = [1.0, 0.5].map(|share: f64| share * 20.0 / std::f64::consts::PI - 2.0);
    for (activation, gain) in [("sigmoid", 1.0), ("softmax", 2.0)] {
        let found = desk
            .json(&format!("run loudness.tflite tone.flac --hop 0.25 --labels labels.txt --activation {activation}"));
        let expected = logits.iter().map(|logit| 0.5 / (1.0 + (-gain * logit).exp())).sum::<f64>();
        assert_eq!(found["classes"][0]["label"], "loud");
        assert!((found["classes"][0]["score"].as_f64().unwrap() - expected).abs() < 1e-3, "{found}");
    }
}

#[test]
fn anchors_give_the_boxes_that_mediapipe_gives() {
    let desk = crate::models::desk_with("anchors.tflite");
    RgbImage::new(400, 300).save(desk.path("in.png")).unwrap();
    let expected: Vec<(String, f64, f64, f64, f64, f64)> =
        serde_json::from_str(include_str!("../media/anchors.json")).unwrap();
    let found = desk.json("run anchors.tflite in.png")["detections"].as_array().unwrap().clone();
    assert!(found.len() == expected.len() && found.len() > 5);
    for (found, (label, score, left, top, width, height)) in found.iter().zip(expected) {
        assert!(found["label"] == label && (found["score"].as_f64().unwrap() - score).abs() < 1e-5, "{found}");
        // MediaPipe rounds the corner and the size down.
        let edges = [("left", left), ("top", top), ("right", left + width), ("bottom", top + height)];
        assert!(edges.iter().all(|(key, edge)| (found["box"][key].as_f64().unwrap() - edge).abs() <= 2.0), "{found}");
    }
    assert!(desk.json("run anchors.tflite in.png --iou 1")["detections"].as_array().unwrap().len() > found.len());
}

#[test]
fn yolo_boxes_come_back_through_the_letterbox() {
    let desk = Desk::new();
    RgbImage::new(200, 100).save(desk.path("in.png")).unwrap();
    desk.echo_model(&[("x", &[1, 32, 32, 3]), ("raw", &[1, 6, 21])]);
    let mut raw = [[[0f32; 21]; 6]];
    for (column, values) in
        [[16.0, 16.0, 16.0, 8.0, 0.1, 0.9], [16.5, 16.0, 16.0, 8.0, 0.1, 0.8]].into_iter().enumerate()
    {
        values.into_iter().enumerate().for_each(|(row, value)| raw[0][row][column] = value);
    }
    desk.save("raw.npy", Tensor::new(raw));
    // The picture's echo is no part of a detector.
    let mut model: serde_json::Value = serde_json::from_slice(&std::fs::read(desk.path("echo.json")).unwrap()).unwrap();
    model["signature"] =
        json!({"inputs": {"x": {"name": "x"}, "raw": {"name": "raw"}}, "outputs": {"y": {"name": "raw_out"}}});
    desk.write("echo.json", &model.to_string());
    let found = desk.json("run echo.json x=in.png raw=raw.npy --decode yolo --draw drawn/");
    let place = json!({"left": 50.0, "top": 25.0, "right": 150.0, "bottom": 75.0, "unit": "pixels"});
    assert_eq!(found["detections"], json!([{"index": 1, "label": null, "score": 0.9f32, "box": place}]));
    let drawn = image::open(desk.path("drawn/in.png.png")).unwrap().into_rgb8();
    assert!(drawn[(50, 50)].0 != [0; 3] && drawn[(100, 50)].0 == [0; 3]);
    desk.fails(1, "run echo.json x=in.png raw=raw.npy --decode yolo --draw ./in.png", "it is an input");
    let stretched = desk.json("run echo.json x=in.png raw=raw.npy --decode yolo --fit stretch");
    assert_eq!(stretched["detections"][0]["box"]["top"], 38.0);
}
