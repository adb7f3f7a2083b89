//! A statement as HTML in which nothing runs, loads or leads elsewhere.

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd, html};

pub fn render(text: &str) -> String {
    // The page's own headings come above the statement's.
    let lowered = |level| HeadingLevel::try_from(level as usize + 2).unwrap_or(HeadingLevel::H6);
    let mut addresses = Vec::new();
    let events = Parser::new_ext(text, Options::ENABLE_TABLES).filter_map(|event| {
        Some(match event {
            Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
            Event::Start(Tag::HtmlBlock) => Event::Start(Tag::Paragraph),
            Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::Paragraph),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                addresses.push(dest_url);
                return None;
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                Event::Text(format!(" ({})", addresses.pop()?).into())
            }
            Event::Start(Tag::Heading {
                level,
                id,
                classes,
                attrs,
            }) => Event::Start(Tag::Heading {
                level: lowered(level),
                id,
                classes,
                attrs,
            }),
            Event::End(TagEnd::Heading(level)) => Event::End(TagEnd::Heading(lowered(level))),
            other => other,
        })
    });
    let mut rendered = String::new();
    html::push_html(&mut rendered, events);
    rendered
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_is_rendered_and_what_could_run_or_load_is_text() {
        assert_eq!(
            render(
                "# A *b*\n\n<script>x()</script>\n\n[c](javascript:x) ![d](e.png) <img src=f>\n\n\
                 ```\"><g>\n<h>\n```"
            ),
            "<h3>A <em>b</em></h3>\n<p>&lt;script&gt;x()&lt;/script&gt;\n</p>\n\
             <p>c (javascript:x) d (e.png) &lt;img src=f&gt;</p>\n\
             <pre><code class=\"language-&quot;&gt;&lt;g&gt;\">&lt;h&gt;\n</code></pre>\n"
        );
    }
}
