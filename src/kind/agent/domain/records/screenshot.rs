//! A picture of the staff's chat.

use anyhow::Result;
use noto_sans_mono_bitmap::{FontWeight, RasterHeight, get_raster, get_raster_width};

use super::formats::wrapping;

const COLUMNS: usize = 72;
const LINE: usize = 22;
const MARGIN: usize = 16;
const SIZE: RasterHeight = RasterHeight::Size16;

pub fn of_chat(title: &str, messages: &[(String, String)]) -> Result<Vec<u8>> {
    let mut lines = vec![(FontWeight::Bold, title.to_owned())];
    for (author, text) in messages {
        lines.extend([
            (FontWeight::Regular, String::new()),
            (FontWeight::Bold, author.clone()),
        ]);
        lines.extend(
            textwrap::wrap(text, wrapping(COLUMNS))
                .into_iter()
                .map(|line| (FontWeight::Regular, line.into())),
        );
    }
    let advance = get_raster_width(FontWeight::Bold, SIZE);
    let width = COLUMNS * advance + 2 * MARGIN;
    let height = lines.len() * LINE + 2 * MARGIN;
    let mut pixels = vec![250_u8; width * height];
    pixels[..width * (MARGIN + LINE + 4)].fill(215);
    for (row, (weight, text)) in lines.iter().enumerate() {
        for (column, letter) in text.chars().take(COLUMNS).enumerate() {
            let Some(glyph) = get_raster(letter, *weight, SIZE) else {
                continue;
            };
            for (down, inks) in glyph.raster().iter().enumerate() {
                let start = (MARGIN + row * LINE + down) * width + MARGIN + column * advance;
                for (pixel, ink) in pixels[start..].iter_mut().zip(*inks) {
                    *pixel = pixel.saturating_sub(*ink);
                }
            }
        }
    }
    let mut bytes = Vec::new();
    png::Encoder::new(&mut bytes, width.try_into()?, height.try_into()?)
        .write_header()?
        .write_image_data(&pixels)?;
    Ok(bytes)
}
