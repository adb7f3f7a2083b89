//! The handbook, in fonts that every reader of PDF has.

use std::collections::BTreeMap;

use pdf_writer::{Content, Finish as _, Name, Pdf, Rect, Ref, Str};

use super::formats::wrapping;

const PAGE: Rect = Rect {
    x1: 0.0,
    y1: 0.0,
    x2: 595.0,
    y2: 842.0,
};
const MARGIN: f32 = 64.0;
const FONTS: [Name; 2] = [Name(b"Helvetica"), Name(b"Helvetica-Bold")];

pub fn of(title: &str, subtitle: &str, chapters: &BTreeMap<String, Vec<String>>) -> Vec<u8> {
    let mut blocks = vec![(18.0_f32, title.to_owned()), (11.0, subtitle.to_owned())];
    for (chapter, (heading, paragraphs)) in (1..).zip(chapters) {
        blocks.push((14.0, format!("{chapter}. {heading}")));
        blocks.extend(
            (1..)
                .zip(paragraphs)
                .map(|(number, paragraph)| (11.0, format!("{chapter}.{number} {paragraph}"))),
        );
    }
    let mut pages = Vec::new();
    let mut page = Content::new();
    let mut height = PAGE.y2 - MARGIN;
    for (size, text) in blocks {
        let lines = textwrap::wrap(&text, wrapping((940.0 / size) as usize));
        let is_heading = size > 11.0;
        // A paragraph stays whole, and a heading with what follows it.
        if height - 1.4 * size * (lines.len() + 4 * usize::from(is_heading)) as f32 <= MARGIN {
            pages.push(std::mem::replace(&mut page, Content::new()));
            height = PAGE.y2 - MARGIN;
        }
        height -= if is_heading { 1.2 * size } else { 0.6 * size };
        for line in lines {
            let latin: Vec<_> = line
                .chars()
                .map(|letter| u8::try_from(letter).unwrap_or(b'?'))
                .collect();
            page.begin_text()
                .set_font(FONTS[usize::from(is_heading)], size)
                .next_line(MARGIN, height);
            page.show(Str(&latin)).end_text();
            height -= 1.4 * size;
        }
    }
    pages.push(page);

    let mut pdf = Pdf::new();
    let mut next = Ref::new(1);
    let catalog = next.bump();
    let tree = next.bump();
    let fonts = FONTS.map(|name| (name, next.bump()));
    let mut kids = Vec::new();
    for content in pages {
        let own = next.bump();
        let stream = next.bump();
        let mut page = pdf.page(own);
        page.media_box(PAGE)
            .parent(tree)
            .contents(stream)
            .resources()
            .fonts()
            .pairs(fonts);
        page.finish();
        pdf.stream(stream, &content.finish());
        kids.push(own);
    }
    for (name, font) in fonts {
        pdf.type1_font(font)
            .base_font(name)
            .encoding_predefined(Name(b"WinAnsiEncoding"));
    }
    pdf.catalog(catalog).pages(tree);
    pdf.pages(tree).count(kids.len() as i32).kids(kids);
    pdf.finish()
}
