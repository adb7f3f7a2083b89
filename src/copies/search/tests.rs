//! Copies in every layout and wrapping, and what is no copy.

use std::io::Write as _;

use base64::Engine as _;

use super::*;

const BODY: &str = "negative = b < 0\nremaining = abs(b)\nproduct = 0\n\
     while remaining > 0:\n    if remaining % 2 == 1:\n        product = add(product, a)\n    a = \
     add(a, a)\n    remaining //= 2\nif negative:\n    product = -product\nlog('done', product)\n\
     return product\n";

fn leaks(body: &str, path: &str, bytes: impl AsRef<[u8]>) -> usize {
    let mut tree = Tree::default();
    tree.put(path, bytes);
    Finder::new([Body {
        name: "ops.py mul".into(),
        home: None,
        parts: vec![(body.into(), true)],
    }])
    .search(&tree)
    .len()
}

#[test]
fn a_copy_is_found_in_any_layout() {
    for prefix in ["", ">>> ", "# ", "\t\t"] {
        let copy: String = BODY
            .lines()
            .map(|line| {
                format!(
                    "{prefix}{}\r\n",
                    line.replace(" = ", "=").replace('\'', "\"")
                )
            })
            .collect();
        assert_eq!(
            leaks(BODY, "notes.md", format!("Like this:\n{copy}")),
            1,
            "{prefix:?}"
        );
    }
    assert_eq!(
        leaks(
            BODY,
            "a.ipynb",
            serde_json::json!(BODY.split_inclusive('\n').collect::<Vec<_>>()).to_string()
        ),
        1
    );
}

#[test]
fn a_small_part_or_scattered_parts_are_no_leak() {
    let (start, end) = BODY.split_at(BODY.len() / 2);
    assert_eq!(leaks(BODY, "a", start), 0);
    assert_eq!(
        leaks(BODY, "a", format!("{start} {} {end}", "word ".repeat(200))),
        0
    );
    let line = "total = add(total, next(parts), 1)\n";
    assert_eq!(leaks(&line.repeat(10), "a", line.repeat(2)), 0);
}

/// With each of the words changed wherever it stands.
fn with_others(body: &str, words: &str) -> String {
    regex::Regex::new(&format!(r"\b({words})\b"))
        .unwrap()
        .replace_all(body, "other_$1")
        .into_owned()
}

#[test]
fn a_copy_is_found_whatever_its_variables_are_called() {
    let renamed = with_others(BODY, "a|b|negative|remaining|product");
    assert_eq!(
        leaks(
            BODY,
            "old.py",
            renamed.replace("if other_neg", "# The sign.\nif other_neg")
        ),
        1
    );
    assert_eq!(
        finder(BODY).without_copies(&format!("Before.\n{renamed}After.\n")),
        "Before.\n\nAfter.\n"
    );
    let minified =
        with_others(BRACED, "sum_so_far|items?|low|high|mask|seen_items").replace(['\n', '\t'], "");
    assert_eq!(leaks(BRACED, "site.min.js", minified), 1);
}

#[test]
fn code_of_the_same_form_that_does_something_else_is_no_copy() {
    let steps = "a = load(path)\nb = a.split(mark)\nc = parse(b).first\nd = c.strip(mark)\n\
         return join(d, b).lower(a)\nlog(d).flush(c)";
    assert_eq!(leaks(steps, "a", with_others(steps, "a|b|c|d|mark")), 1);
    assert_eq!(
        leaks(
            steps,
            "a",
            with_others(steps, "a|b|c|d|mark|split|first|strip|lower|flush")
        ),
        0
    );
    assert_eq!(
        leaks(
            BODY,
            "a",
            pattern!(r"\b(a|b|negative|remaining|product)\b")
                .replace_all(BODY, "x")
                .as_bytes()
        ),
        0
    );
    let passed_on = |prefix: &str| {
        (0..20)
            .map(|n| format!("{prefix}{n}={prefix}{n}, "))
            .collect::<String>()
    };
    assert_eq!(leaks(&passed_on("a"), "a", passed_on("b")), 0);
}

#[test]
fn archives_and_bytecode_are_opened() {
    let inner = Tree::of(&[("calc/ops.py", BODY)]).to_tar_gz().unwrap();
    let mut outer = Tree::default();
    outer.put("dist/calc.tar.gz", &inner);
    assert_eq!(leaks(BODY, "backup.tar", outer.to_tar().unwrap()), 1);
    assert_eq!(
        leaks(
            BODY,
            "ops.pyc",
            b"\xcb\r\r\n\x03mul\x08negative\x09remaining\x07product"
        ),
        1
    );
    assert_eq!(
        leaks(BODY, "ops.pyc", b"\xcb\r\r\n\x03mul\x13NotImplementedError"),
        0
    );
}

/// Short lines, tabs, braces and the signs that markup escapes.
const BRACED: &str = "let sum_so_far = 0;\nfor (const item of items) {\n\tif (item < low) {\n\
                      \t\tcontinue;\n\t}\n\tif (high > item) {\n\t\tsum_so_far += item;\n\
                      \t} else {\n\t\tsum_so_far -= item & mask;\n\t}\n\tseen_items.add(item);\n\
                      }\nreturn sum_so_far;\n";

fn finder(body: &str) -> Finder {
    Finder::new([Body {
        name: "ops.py mul".into(),
        home: None,
        parts: vec![(body.into(), true)],
    }])
}

fn each_line(body: &str, wrap: impl Fn(usize, &str) -> String) -> String {
    body.lines()
        .enumerate()
        .map(|(number, line)| wrap(number + 7, line) + "\n")
        .collect()
}

fn each_token(body: &str, wrap: impl Fn(&str) -> String) -> String {
    pattern!(r"\w+|\S")
        .replace_all(body, |token: &regex::Captures| wrap(&token[0]))
        .into_owned()
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('\'', "&#39;")
}

/// The ways in which tools show code, by name.
fn wrappings(body: &str) -> Vec<(&'static str, String)> {
    let json = |text: &str| serde_json::json!({"sourcesContent": [text]}).to_string();
    let highlighted = each_token(body, |token| {
        format!("<span class=\"n\">{}</span>", escaped(token))
    });
    let coloured = each_token(body, |token| format!("\x1b[38;5;28m{token}\x1b[39m"));
    let latex = |token: &str| {
        let token = pattern!(r"[_{}<>&]").replace_all(token, |sign: &regex::Captures| {
            let names = [
                ("_", "us"),
                ("{", "ob"),
                ("}", "cb"),
                ("<", "lt"),
                (">", "gt"),
                ("&", "am"),
            ];
            format!(
                "\\PYGZ{}{{}}",
                names
                    .iter()
                    .find(|(known, _)| *known == &sign[0])
                    .unwrap()
                    .1
            )
        });
        format!("\\PYG{{n+nf}}{{{token}}}")
    };
    let one_line = body.split_whitespace().collect::<Vec<_>>().join(" ");
    let folded = one_line
        .as_bytes()
        .chunks(14)
        .map(|line| String::from_utf8_lossy(line) + "\n")
        .collect();
    let base64 = base64::engine::general_purpose::STANDARD.encode(json(body));
    vec![
        ("added", each_line(body, |_, line| format!("+{line}"))),
        (
            "diff",
            each_line(body, |n, line| {
                format!(
                    "-old_line({n})\n{}{line}",
                    if n % 3 == 0 { ' ' } else { '+' }
                )
            }),
        ),
        (
            "quoted patch",
            each_line(body, |_, line| format!("> > -{line}")),
        ),
        (
            "comment",
            each_line(body, |_, line| format!(" * // {line}")),
        ),
        (
            "commented",
            each_line(body, |_, line| {
                format!("{line} # {}", "and so on ".repeat(8))
            }),
        ),
        (
            "prompt",
            each_line(body, |n, line| format!("In [{n}]: {line}")),
        ),
        ("table", each_line(body, |n, line| format!("│{n}│{line}│"))),
        (
            "blame",
            each_line(body, |n, line| {
                format!("a1b2c3d4 (A Name 2024-01-02 03:04:05 +0100 {n}) {line}")
            }),
        ),
        (
            "strings",
            each_line(body, |_, line| format!("out.push({line:?}) +")),
        ),
        (
            "source map",
            json(&body.replace('\n', "\r\n"))
                .replace('=', "\\u003d")
                .replace('<', "\\u003c"),
        ),
        (
            "inline source map",
            format!("//# sourceMappingURL=data:application/json;base64,{base64}"),
        ),
        (
            "coverage",
            each_line(&highlighted, |n, line| {
                format!("<p><a href=\"#t{n}\">{n}</a>{line}&nbsp;</p>")
            }),
        ),
        (
            "page in a notebook",
            json(&highlighted).replace('<', "\\u003c"),
        ),
        (
            "entities",
            body.chars()
                .map(|letter| format!("&#x{:x};", u32::from(letter)))
                .collect(),
        ),
        ("colours", coloured.clone()),
        ("colours in a notebook", json(&coloured)),
        ("latex", each_token(body, latex)),
        (
            "mail",
            each_line(&body.replace('=', "=3D"), |_, line| {
                format!("+{}", line.replace("t ", "=\nt "))
            }),
        ),
        (
            "address",
            body.bytes().map(|byte| format!("%{byte:02X}")).collect(),
        ),
        ("folded", folded),
    ]
}

#[test]
fn a_copy_is_found_in_every_wrapping_and_cut_out_of_its_document() {
    for body in [BODY, BRACED] {
        for (name, copy) in wrappings(body) {
            let document = format!("Before.\n{copy}\nAfter.\n");
            assert_eq!(leaks(body, "notes", &document), 1, "{name}:\n{copy}");
            let cleaned = finder(body).without_copies(&document);
            assert!(
                cleaned.starts_with("Before.\n") && cleaned.ends_with("\nAfter.\n"),
                "{name}:\n{cleaned}"
            );
            assert!(cleaned.len() < document.len() / 2, "{name}:\n{cleaned}");
        }
        let utf16: Vec<u8> = format!("\u{feff}{body}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        assert_eq!(leaks(body, "notes.txt", utf16), 1);
    }
}

#[test]
fn a_small_part_or_shuffled_lines_are_no_leak_in_any_wrapping() {
    for body in [BODY, BRACED] {
        let start: String = body.split_inclusive('\n').take(4).collect();
        for (name, copy) in wrappings(&start) {
            assert_eq!(leaks(body, "notes", copy), 0, "{name}");
        }
    }
    let backwards: String = BODY
        .lines()
        .rev()
        .map(|line| format!("+{line}\n"))
        .collect();
    assert_eq!(leaks(BODY, "notes", backwards), 0);
}

#[test]
fn a_body_is_no_copy_of_itself_in_a_file_with_markup() {
    let markup = "page = '<b>1</b><b>2</b><b>3</b>'\n";
    let home = Some(("ops.py".to_owned(), markup.len()..markup.len() + BODY.len()));
    let finder = Finder::new([Body {
        name: "mul".into(),
        home,
        parts: vec![(BODY.into(), true)],
    }]);
    let mut tree = Tree::of(&[("ops.py", &format!("{markup}{BODY}"))]);
    tree.put("backup.tar", tree.to_tar().unwrap());
    assert_eq!(
        Vec::from_iter(finder.search(&tree).into_iter().map(|leak| leak.path)),
        ["backup.tar"]
    );
}

#[test]
fn every_common_compression_is_opened() {
    let tar = Tree::of(&[("calc/ops.py", BODY)]).to_tar().unwrap();
    let mut bzip2 = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    bzip2.write_all(&tar).unwrap();
    let mut xz =
        lzma_rust2::XzWriter::new(Vec::new(), lzma_rust2::XzOptions::with_preset(0)).unwrap();
    xz.write_all(&tar).unwrap();
    let mut git_object = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    git_object
        .write_all(format!("blob 1\0{BODY}").as_bytes())
        .unwrap();
    let zstd = zstd::encode_all(&tar[..], 1).unwrap();
    for packed in [
        bzip2.finish().unwrap(),
        xz.finish().unwrap(),
        git_object.finish().unwrap(),
        zstd,
    ] {
        assert_eq!(leaks(BODY, "backup", packed), 1);
    }
}

#[test]
fn an_archive_that_cannot_be_searched_stays_only_if_it_is_in_use() {
    let mut tree = Tree::of(&[
        ("history.bundle", "# v2 git bundle\n"),
        ("logo.png", "\u{89}PNG"),
    ]);
    tree.put("backup.7z", b"7z\xbc\xaf\x27\x1c");
    tree.put("used.7z", b"7z\xbc\xaf\x27\x1c");
    tree.put("nested.tar.gz", tree.to_tar_gz().unwrap());
    assert!(
        finder(BODY)
            .scrub(&mut tree, |_| true, |path| path == "used.7z")
            .is_none()
    );
    assert_eq!(Vec::from_iter(tree.paths()), ["logo.png", "used.7z"]);
}
