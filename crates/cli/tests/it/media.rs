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
