//! Patches as harnesses, editors and models mangle them. The graders' own code mends them here,
//! without a sandbox.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::support::*;

const RUNTIME: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/runtime/packages");
const OLD: &str = "import os\n\n\ndef one():\n    return 0\n\n\ndef two():\n    pass\n\n\n\
     def three():\n    pass\n\n\ndef four():\n    return 0\n\n\n";

type Files = BTreeMap<PathBuf, Vec<u8>>;

/// The folder `old` after `patch`, or the reason why that is refused.
fn applied(place: &Place, patch: impl AsRef<[u8]>) -> Result<Files, String> {
    place.write("my.patch", patch).write("refusal", "").shell(&format!(
        "rm -rf work; cp -R old work
        PYTHONPATH={RUNTIME} /usr/bin/python3 -S -B -m taskmine_diff work my.patch refusal
        cd work; test -s ../refusal || git apply --allow-empty --whitespace=nowarn ../my.patch 2>../refusal || true"
    ));
    let refusal = place.read("refusal");
    if refusal.is_empty() {
        Ok(files(&place.path("work")))
    } else {
        Err(refusal)
    }
}

/// What `git diff` makes of the way from `old` to `new`.
fn difference(place: &Place, options: &str) -> String {
    place.shell(&format!(
        "export GIT_DIR=$PWD/repository; rm -rf repository; git init -q
        git --work-tree=old add -A; git --work-tree=old commit -qm old
        git --work-tree=new add -A; git --work-tree=new diff --cached {options}"
    ))
}

/// Two hunks in one file, the last of which ends in blank lines, and a file each that comes and
/// goes.
fn example() -> (Place, Files) {
    let place = Place::new();
    place
        .write("old/pkg/code.py", OLD)
        .write("old/gone.txt", "-- one\n++ two\n");
    let new = OLD
        .replacen("return 0", "return 1 + \\\n        0", 1)
        .replace("return 0\n", "return \"é\"\n");
    place
        .write("new/pkg/code.py", new)
        .write("new/b/fresh one.md", "```\n- a\n\n```\n");
    let expected = files(&place.path("new"));
    (place, expected)
}

fn each_line(patch: &str, change: impl Fn(&str) -> String) -> String {
    patch.lines().map(|line| change(line) + "\n").collect()
}

fn with_headers(patch: &str, header: &str) -> String {
    each_line(patch, |line| {
        if line.starts_with("@@") {
            header.into()
        } else {
            line.into()
        }
    })
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(bytes)
        .collect()
}

#[test]
fn a_mangled_patch_gives_the_files_of_the_clean_one() {
    let (place, expected) = example();
    let clean = difference(&place, "");
    assert!(clean.ends_with("\n \n \n"), "{clean}");
    let windows = clean.replace('\n', "\r\n");
    let stripped = each_line(&clean, |line| line.trim_end().into());
    let is_git_line = |line: &&str| {
        ["diff ", "index ", "new ", "deleted "]
            .iter()
            .any(|it| line.starts_with(it))
    };
    let plain: String = clean
        .lines()
        .filter(|line| !is_git_line(line))
        .map(|line| format!("{line}\n"))
        .collect();
    let forms: Vec<(&str, Vec<u8>)> = vec![
        ("clean", clean.clone().into()),
        ("trimmed", clean.trim().into()),
        ("each line trimmed", stripped.clone().into()),
        ("blank lines around", format!("\n\n  {clean}\n\n\n").into()),
        (
            "spaces after each line",
            each_line(&clean, |line| format!("{line}  ")).into(),
        ),
        (
            "indented",
            each_line(&clean, |line| format!("    {line}")).into(),
        ),
        ("CRLF, trimmed", windows.trim().into()),
        ("CR", clean.replace('\n', "\r").into()),
        ("byte order mark", format!("\u{feff}{clean}").into()),
        ("UTF-16", utf16(&windows, u16::to_le_bytes)),
        ("UTF-16, big-endian", utf16(&clean, u16::to_be_bytes)),
        (
            "fenced",
            format!("Here:\n```diff\n{}\n```\n- one\n+ two\n", stripped.trim()).into(),
        ),
        (
            "a list after it",
            format!("My change:\n{clean}\n- fixes one\n- fixes four\n").into(),
        ),
        (
            "a mail",
            format!("Subject: x\n\n---\n a | 1 +\n\n{clean}-- \n2.39.5\n\n").into(),
        ),
        (
            "counts too low",
            with_headers(&clean, "@@ -1,1 +1,1 @@").into(),
        ),
        (
            "counts too high",
            with_headers(&clean, "@@ -40,50 +40,60 @@").into(),
        ),
        ("no numbers", with_headers(&clean, "@@ @@").into()),
        ("without git's lines", plain.clone().into()),
        (
            "absolute paths",
            plain
                .replace("--- a/", "--- /testbed/")
                .replace("+++ b/", "+++ /testbed/")
                .into(),
        ),
        ("no prefixes", difference(&place, "--no-prefix").into()),
        (
            "other prefixes",
            difference(&place, "--src-prefix=before/ --dst-prefix=after/").into(),
        ),
        ("no context", difference(&place, "-U0").into()),
        ("coloured", difference(&place, "--color").into()),
        ("diff -ruN", place.shell("diff -ruN old new || true").into()),
    ];
    for (name, patch) in forms {
        assert_eq!(applied(&place, patch), Ok(expected.clone()), "{name}");
    }
}

#[test]
fn added_lines_get_the_line_ending_of_their_file() {
    let (place, expected) = example();
    let unix = difference(&place, "");
    let code = PathBuf::from("pkg/code.py");
    place.shell("sed -i 's/$/\\r/' old/pkg/code.py new/pkg/code.py");
    let windows = difference(&place, "");
    let expected_on_windows = files(&place.path("new"));
    assert_ne!(expected[&code], expected_on_windows[&code]);
    for patch in [
        &unix,
        &windows,
        &unix.replace('\n', "\r\n"),
        &windows.replace('\n', "\r\n"),
    ] {
        assert_eq!(
            applied(&place, patch),
            Ok(expected_on_windows.clone()),
            "{patch:?}"
        );
    }
    assert_eq!(
        applied(place.write("old/pkg/code.py", OLD), &windows),
        Ok(expected)
    );
}

#[test]
fn a_clean_patch_keeps_every_byte() {
    let place = Place::new();
    place
        .write("old/ending", "a\r\nb\r\n")
        .write("new/ending", "a\nb\n");
    place
        .write("old/open", "a\nb")
        .write("new/open", "a\nb\nc  \n\td");
    place
        .write("old/emptied", "a\n")
        .write("new/emptied", "")
        .write("new/empty ", "");
    place
        .write("old/moved", OLD)
        .write("new/a \"é\"\t.py", format!("{OLD}x\n"));
    place
        .write("old/logo.png", b"\x89PNG\0\r\n")
        .write("new/logo.png", b"\x89PNG\0\n\x01");
    place.write("new/a.patch", "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n");
    place
        .write("old/link", "a\n")
        .shell("ln -s open new/link; chmod +x new/open");
    for options in ["--binary -M", "--binary --no-renames --no-prefix"] {
        assert_eq!(
            applied(&place, difference(&place, options)),
            Ok(files(&place.path("new"))),
            "{options}"
        );
        place.shell("test -x work/open && test $(readlink work/link) = open");
    }
}

#[test]
fn a_patch_whose_meaning_is_not_clear_is_refused_with_the_cause() {
    let (place, _) = example();
    let clean = difference(&place, "");
    let of_code = |hunk: &str| format!("--- a/pkg/code.py\n+++ b/pkg/code.py\n{hunk}");
    let appending = of_code("@@ -1 +1,2 @@\n import os\n+import re\n");
    let forms: Vec<(Vec<u8>, &str)> = vec![
        (
            of_code("@@ -9,4 +9,4 @@\n-    return 0\n+    return 1\n").into(),
            "at line 5 as well as at line 17",
        ),
        (of_code("@@ @@\n+import re\n").into(), "tell its place"),
        (
            clean.replace("-    return 0", "-\treturn 0").into(),
            r"has no line '\treturn 0'",
        ),
        (
            clean.replace("\n def four", "\ndef four").into(),
            "starts with no space, + or -",
        ),
        (
            clean.replace("pkg/code.py", "pkg/other.py").into(),
            "'pkg/other.py', which the workspace does not have",
        ),
        (appending.repeat(2).into(), "applied already"),
        (clean.split("--- a/pkg").next().unwrap().into(), "cut off"),
        (
            "@@ -1 +1 @@\n-import os\n+import re\n".into(),
            "names no file",
        ),
        ("I could not solve it.".into(), "no unified diff"),
        (
            utf16(&clean, u16::to_le_bytes)[2..].into(),
            "UTF-16 without a byte order mark",
        ),
        (
            "--- a/../my.patch\n+++ b/../my.patch\n@@ -1 +1 @@\n-a\n+b\n".into(),
            "does not have",
        ),
    ];
    for (patch, cause) in forms {
        let refusal = applied(&place, &patch).expect_err(cause);
        assert!(refusal.contains(cause), "{refusal}");
    }
}
