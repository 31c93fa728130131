//! Findings drawn on the picture that they came from.

use std::convert::Infallible;
use std::path::Path;

use embedded_graphics::mono_font::{MonoFont, MonoTextStyle, iso_8859_1::FONT_9X15_BOLD};
use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::{Circle, Line, PrimitiveStyle, PrimitiveStyleBuilder, Rectangle, StrokeAlignment};
use embedded_graphics::text::{Baseline, Text};
use image::{ImageFormat, Rgb, RgbImage};
use tensorite::{Error, Result};
use tensorite_graph::bail;

use crate::{Class, Detection, Finding, Grid, Keypoint, LIMBS};

const FONT: MonoFont<'_> = FONT_9X15_BOLD;
/// The height of a caption.
const LINE: i32 = FONT.character_size.height as i32 + 4;

/// A bright colour for each class. Steps of the golden angle keep the hues of nearby classes apart.
fn colour(class: usize) -> [u8; 3] {
    let hue = ((class % 1000) as f32 * 0.618_034 + 0.33).fract() * 6.0;
    let strength = |centre: f32| (((hue + centre) % 6.0 - 3.0).abs() - 1.0).clamp(0.0, 1.0);
    [0.0, 4.0, 2.0].map(|centre| (80.0 + 175.0 * strength(centre)) as u8)
}

fn ink(class: usize) -> Rgb888 {
    let [red, green, blue] = colour(class);
    Rgb888::new(red, green, blue)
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
        let text = format!("{name} {figure}");
        let width = text.chars().count() as u32 * FONT.character_size.width + 6;
        let corner = corner.component_min(Point::new(self.size().width as i32 - width as i32, i32::MAX));
        let corner = corner.component_max(Point::zero());
        let Ok(()) = self.fill_solid(&Rectangle::new(corner, Size::new(width, LINE as u32)), ink(class.index));
        let style = MonoTextStyle::new(&FONT, Rgb888::BLACK);
        let Ok(_) = Text::with_baseline(&text, corner + Point::new(3, 2), style, Baseline::Top).draw(self);
    }

    /// The dot at a place, unless that is so far outside that a line to it would take long.
    fn dot(&self, at: [f32; 2]) -> Option<Point> {
        let (reach, [x, y]) = (self.size().width.max(self.size().height) as f32, at.map(|it| it / self.scale as f32));
        [x, y].iter().all(|it| (-reach..2.0 * reach).contains(it)).then(|| Point::new(x as i32, y as i32))
    }

    fn line(&mut self, ends: [[f32; 2]; 2], colour: Rgb888) {
        let Some((start, end)) = self.dot(ends[0]).zip(self.dot(ends[1])) else { return };
        // The crate's own thick lines overflow on long ones.
        for shift in [Point::zero(), Point::new(1, 0), Point::new(0, 1)] {
            let Ok(()) = self.draw_iter(Line::new(start, end).points().map(|at| Pixel(at + shift, colour)));
        }
    }

    fn keypoints(&mut self, points: &[Keypoint], class: usize) {
        let is_body = points.iter().any(|point| point.label.is_some());
        for ends in LIMBS.iter().filter(|_| is_body).map(|pair| pair.map(|index| &points[index])) {
            if ends.iter().all(|end| end.is_seen) {
                self.line(ends.map(|end| end.at), ink(class));
            }
        }
        let size = if points.len() > 100 { 3 } else { 7 };
        for centre in
            points.iter().filter(|point| point.is_seen).filter_map(|point| self.dot(point.at)).collect::<Vec<_>>()
        {
            let style = PrimitiveStyle::with_fill(ink(class.wrapping_add(1)));
            let Ok(()) = Circle::with_center(centre, size).into_styled(style).draw(self);
        }
    }

    fn detections(&mut self, found: &[Detection]) {
        let (scale, reach) = (self.scale as f32, self.picture.width().max(self.picture.height()) as f32);
        let frame = |edges: [f32; 4]| {
            let [left, top, right, bottom] = edges.map(|edge| (edge.clamp(0.0, reach) / scale) as i32);
            Rectangle::with_corners(Point::new(left, top), Point::new(right - 1, bottom - 1))
        };
        for (mask, class) in found.iter().filter_map(|it| Some((it.mask.as_ref()?, it.class.index))) {
            self.tint(mask, |is_inside| is_inside.then(|| colour(class)));
        }
        for Detection { class, edges, corners, keypoints, .. } in found {
            let style = PrimitiveStyleBuilder::new().stroke_width(2).stroke_alignment(StrokeAlignment::Inside);
            match corners {
                Some(corners) => {
                    (0..4).for_each(|at| self.line([corners[at], corners[(at + 1) % 4]], ink(class.index)))
                }
                None => _ = frame(*edges).into_styled(style.stroke_color(ink(class.index)).build()).draw(self),
            }
            self.keypoints(keypoints, class.index);
        }
        // Captions go over all frames, and the best over the others.
        for Detection { class, edges, .. } in found.iter().rev() {
            self.caption(class, &format!("{:.2}", class.score), frame(*edges).top_left - Point::new(0, LINE));
        }
    }

    /// Mixes each pixel under a grid with its cell's colour.
    fn tint<T: Copy>(&mut self, grid: &Grid<T>, colour: impl Fn(T) -> Option<[u8; 3]>) {
        let [left, top, right, bottom] = grid.covers.map(|edge| edge as u32);
        for y in top..bottom.min(self.picture.height()) {
            for x in left..right.min(self.picture.width()) {
                let (Rgb(pixel), tint) = (self.picture.get_pixel_mut(x, y), grid.at(x, y).and_then(&colour));
                pixel.iter_mut().zip(tint.iter().flatten()).for_each(|(value, tint)| *value = value.midpoint(*tint));
            }
        }
    }
}

/// The format of a drawing, by its file's extension.
pub fn drawing_format(path: &Path) -> Result<ImageFormat> {
    let format = ImageFormat::from_path(path).ok().filter(ImageFormat::writing_enabled);
    format.ok_or_else(|| Error::invalid("a drawing must be a .png, .jpg, .bmp, .gif, .tiff, .ppm or .webp file"))
}

/// The picture with the findings on it. Of several kinds it shows the first, and classes only for want of another.
pub fn draw(picture: &RgbImage, findings: &[Finding]) -> Result<RgbImage> {
    let scale = (picture.width().max(picture.height()) / 800).max(1);
    let mut canvas = Canvas { picture: picture.clone(), scale };
    match findings.iter().min_by_key(|finding| matches!(finding, Finding::Classes { .. })) {
        Some(Finding::Detections { found, .. }) => canvas.detections(found),
        Some(Finding::Keypoints { .. }) => {
            for (row, finding) in findings.iter().enumerate() {
                if let Finding::Keypoints { points, .. } = finding {
                    canvas.keypoints(points, row);
                }
            }
        }
        Some(Finding::Mask { classes, shares, .. }) => {
            // The first class is the background, which is dimmed.
            canvas.tint(classes, |class| Some(if class == 0 { [0; 3] } else { colour(class) }));
            for (row, class) in (0..12).zip(shares.iter().filter(|class| class.index != 0)) {
                canvas.caption(class, &format!("{:.1}%", class.score * 100.0), Point::new(0, row * LINE));
            }
        }
        Some(Finding::Classes { top, .. }) => {
            top.iter().take(1).for_each(|best| canvas.caption(best, &format!("{:.2}", best.score), Point::zero()));
        }
        None => bail!("there is nothing to draw: the outputs are not boxes, keypoints, a mask or class scores"),
    }
    Ok(canvas.picture)
}

/// Writes a drawing in one step.
pub fn save_drawing(path: &Path, drawing: &RgbImage) -> Result<()> {
    let format = drawing_format(path)?;
    let written = tensorite::io::write_atomically(path, |out| drawing.write_to(out, format).map_err(Error::invalid));
    written.map_err(|error| error.within(format_args!("cannot write {}", path.display())))
}
