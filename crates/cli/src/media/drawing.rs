//! Findings drawn on the picture that they came from.

use std::convert::Infallible;
use std::path::Path;

use anyhow::{Context, Result, bail};
use embedded_graphics::mono_font::{MonoFont, MonoTextStyle, iso_8859_1::FONT_9X15_BOLD};
use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::{PrimitiveStyleBuilder, Rectangle, StrokeAlignment};
use embedded_graphics::text::{Baseline, Text};
use image::{ImageFormat, Rgb, RgbImage};
use tensorite_media::{Class, Finding};

use crate::args::Usage;

const FONT: MonoFont<'_> = FONT_9X15_BOLD;
/// The height of a caption.
const LINE: i32 = FONT.character_size.height as i32 + 4;

/// A bright colour for each class. Steps of the golden angle keep the hues of nearby classes apart.
fn colour(class: usize) -> [u8; 3] {
    let hue = ((class % 1000) as f32 * 0.618_034 + 0.33).fract() * 6.0;
    let strength = |centre: f32| (((hue + centre) % 6.0 - 3.0).abs() - 1.0).clamp(0.0, 1.0);
    [0.0, 4.0, 2.0].map(|centre| (80.0 + 175.0 * strength(centre)) as u8)
}

/// A picture drawn on in dots of `scale` pixels, so that lines and letters stay legible on a large one.
struct Canvas {
    picture: RgbImage,
    scale: u32,
}

impl OriginDimensions for Canvas {
    fn size(&self) -> Size {
        Size::new(self.picture.width(), self.picture.height()) / self.scale
    }
}

impl DrawTarget for Canvas {
    type Color = Rgb888;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb888>>>(&mut self, dots: I) -> Result<(), Infallible> {
        let (bounds, scale) = (self.bounding_box(), self.scale);
        for Pixel(at, colour) in dots.into_iter().filter(|dot| bounds.contains(dot.0)) {
            for offset in 0..scale * scale {
                let (x, y) = (at.x as u32 * scale + offset % scale, at.y as u32 * scale + offset / scale);
                self.picture.put_pixel(x, y, Rgb([colour.r(), colour.g(), colour.b()]));
            }
        }
        Ok(())
    }
}

impl Canvas {
    fn caption(&mut self, class: &Class, figure: &str, corner: Point) {
        let name: String = class.name().chars().filter(|character| !character.is_control()).take(40).collect();
        let (text, [red, green, blue]) = (format!("{name} {figure}"), colour(class.index));
        let width = text.chars().count() as u32 * FONT.character_size.width + 6;
        let corner = corner.component_min(Point::new(self.size().width as i32 - width as i32, i32::MAX));
        let corner = corner.component_max(Point::zero());
        let Ok(()) =
            self.fill_solid(&Rectangle::new(corner, Size::new(width, LINE as u32)), Rgb888::new(red, green, blue));
        let style = MonoTextStyle::new(&FONT, Rgb888::BLACK);
        let Ok(_) = Text::with_baseline(&text, corner + Point::new(3, 2), style, Baseline::Top).draw(self);
    }

    fn boxes(&mut self, found: &[(Class, [f32; 4])]) {
        let scale = self.scale as f32;
        let frame = |edges: [f32; 4]| {
            let [left, top, right, bottom] = edges.map(|edge| (edge / scale) as i32);
            Rectangle::with_corners(Point::new(left, top), Point::new(right - 1, bottom - 1))
        };
        for (class, edges) in found {
            let [red, green, blue] = colour(class.index);
            let style = PrimitiveStyleBuilder::new().stroke_width(2).stroke_alignment(StrokeAlignment::Inside);
            let Ok(()) =
                frame(*edges).into_styled(style.stroke_color(Rgb888::new(red, green, blue)).build()).draw(self);
        }
        // Captions go over all frames, and the best over the others.
        for (class, edges) in found.iter().rev() {
            self.caption(class, &format!("{:.2}", class.score), frame(*edges).top_left - Point::new(0, LINE));
        }
    }

    /// Tints each class. The first is the background, which is dimmed.
    fn mask(&mut self, width: usize, classes: &[usize]) {
        let (height, (own_width, own_height)) = (classes.len() / width, self.picture.dimensions());
        let nearest = |at: u32, own: u32, size: usize| (2 * at as usize + 1) * size / (2 * own as usize);
        for (x, y, Rgb(pixel)) in self.picture.enumerate_pixels_mut() {
            let class = classes[nearest(y, own_height, height) * width + nearest(x, own_width, width)];
            let tint = if class == 0 { [0; 3] } else { colour(class) };
            pixel.iter_mut().zip(tint).for_each(|(value, tint)| *value = value.midpoint(tint));
        }
    }
}

/// Writes the picture with the first finding on it, in the format that the extension names.
pub fn draw(path: &Path, picture: &RgbImage, findings: &[Finding]) -> Result<()> {
    let Some(format) = ImageFormat::from_path(path).ok().filter(ImageFormat::writing_enabled) else {
        bail!(Usage("--draw must name a .png, .jpg, .bmp or .webp file".into()));
    };
    let scale = (picture.width().max(picture.height()) / 800).max(1);
    let mut canvas = Canvas { picture: picture.clone(), scale };
    match findings.iter().min_by_key(|finding| matches!(finding, Finding::Classes { .. })) {
        Some(Finding::Detections { found, .. }) => canvas.boxes(found),
        Some(Finding::Mask { width, pixels, shares, .. }) => {
            canvas.mask(*width, pixels);
            for (row, class) in (0..12).zip(shares.iter().filter(|class| class.index != 0)) {
                canvas.caption(class, &format!("{:.1}%", class.score * 100.0), Point::new(0, row * LINE));
            }
        }
        Some(Finding::Classes { top, .. }) => {
            top.iter().take(1).for_each(|best| canvas.caption(best, &format!("{:.2}", best.score), Point::zero()));
        }
        None => bail!("there is nothing to draw: the outputs are not finished boxes, a mask or class scores"),
    }
    let written: Result<()> = tensorite::io::write_atomically(path, |out| Ok(canvas.picture.write_to(out, format)?));
    written.with_context(|| format!("cannot write {}", path.display()))
}
