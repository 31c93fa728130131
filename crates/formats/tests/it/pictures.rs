use std::io::Cursor;

use image::{DynamicImage, ImageBuffer, ImageFormat, Luma, Rgb, Rgba};
use tensorite_formats::picture::{Samples, decode};

fn samples(picture: impl Into<DynamicImage>, channels: usize, sixteen_bits: bool) -> Vec<i32> {
    let mut png = Cursor::new(Vec::new());
    picture.into().write_to(&mut png, ImageFormat::Png).unwrap();
    decode(png.get_ref(), Samples { channels, sixteen_bits, animated: false })
        .unwrap()
        .load()
        .unwrap()
        .to_vec()
        .unwrap()
}

#[test]
fn grey_has_the_weights_of_libpng_as_tensorflow_sets_them() {
    let colours = ImageBuffer::<Rgb<u8>, _>::from_raw(4, 1, vec![255, 0, 0, 0, 255, 0, 0, 0, 255, 77, 77, 77]);
    assert_eq!(samples(colours.unwrap(), 1, false), [76, 149, 29, 77]);
    assert_eq!(samples(ImageBuffer::from_pixel(1, 1, Rgba([255u8, 0, 0, 9])), 2, false), [76, 9]);
}

#[test]
fn sixteen_bits_give_every_level_or_the_high_byte() {
    let depths = ImageBuffer::<Luma<u16>, _>::from_raw(3, 1, vec![255, 1000, 65535]).unwrap();
    assert_eq!(samples(depths.clone(), 0, true), [255, 1000, 65535]);
    assert_eq!(samples(depths, 0, false), [0, 3, 255]);
}
