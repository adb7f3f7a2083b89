//! How much of some code stands elsewhere, by runs of tokens, so whatever its place and layout. It
//! knows no language.

use std::collections::{BTreeMap, HashMap, HashSet};

use taskmine_search::{MIN_TOKENS, RUN};

use crate::base::code_files;

/// Two long stretches that are equal share one of every so many runs.
const WINDOW: usize = 9;

/// The code that a patch adds, among the lines around it.
#[derive(Default)]
pub struct Written {
    /// Each hunk's tokens, and whether the patch adds each.
    hunks: Vec<Vec<(u64, bool)>>,
    /// The lines that it adds to each file, trimmed, without the blank ones.
    pub lines: BTreeMap<String, Vec<Vec<u8>>>,
}

/// The hashes of runs of tokens.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct Runs(HashSet<u64>);

impl Written {
    /// What a patch adds to source files. Comments do not count.
    pub fn of_patch(patch: &[u8]) -> Self {
        let mut written = Self::default();
        let mut file = None;
        let mut previous = &b""[..];
        for line in patch.split(|&byte| byte == b'\n') {
            match (line, &file, written.hunks.last_mut()) {
                ([b'+', b'+', b'+', b' ', name @ ..], ..) if previous.starts_with(b"--- ") => {
                    let name = String::from_utf8_lossy(name);
                    let name = name
                        .split('\t')
                        .next()
                        .unwrap_or_default()
                        .trim()
                        .trim_matches('"');
                    file = code_files::language_of(name)
                        .map(|_| name.strip_prefix("b/").unwrap_or(name).to_owned());
                }
                ([b'@', b'@', ..], Some(_), _) => written.hunks.push(Vec::new()),
                ([sign @ (b'+' | b' '), text @ ..], Some(file), Some(hunk)) => {
                    hunk.extend(tokens(text).map(|token| (token, *sign == b'+')));
                    if *sign == b'+' && !text.trim_ascii().is_empty() {
                        written
                            .lines
                            .entry(file.clone())
                            .or_default()
                            .push(text.trim_ascii().to_vec());
                    }
                }
                _ => {}
            }
            previous = line;
        }
        written
    }

    /// The first part of each file's import path.
    pub fn top_modules(&self) -> impl Iterator<Item = &str> {
        self.lines.keys().filter_map(|path| {
            path.split(['/', '.'])
                .find(|part| !["src", "lib"].contains(part))
        })
    }

    pub fn of_text(text: &[u8]) -> Self {
        Self {
            hunks: vec![tokens(text).map(|token| (token, true)).collect()],
            ..Self::default()
        }
    }

    pub fn tokens(&self) -> usize {
        self.hunks
            .iter()
            .flatten()
            .filter(|(_, is_added)| *is_added)
            .count()
    }

    /// The share of its tokens that lie in a run which `known` has too.
    pub fn share_in(&self, known: &Runs) -> f64 {
        (self.tokens() - self.without(known).tokens()) as f64 / self.tokens().max(1) as f64
    }

    /// Like `share_in`, without holding all the runs of large texts.
    pub fn share_in_texts<'a>(&self, texts: impl IntoIterator<Item = &'a [u8]>) -> f64 {
        let own = Runs::of_written([self]);
        let mut found = Runs::default();
        for text in texts {
            found
                .0
                .extend(runs_of(text).into_iter().filter(|run| own.0.contains(run)));
        }
        self.share_in(&found)
    }

    /// The same, with what `known` has no longer counting as added.
    pub fn without(&self, known: &Runs) -> Self {
        let mut hunks = self.hunks.clone();
        for hunk in &mut hunks {
            let starts: Vec<_> = (0..)
                .zip(runs(hunk, RUN))
                .filter(|(_, run)| known.0.contains(run))
                .collect();
            for (start, _) in starts {
                for (_, is_added) in &mut hunk[start..start + RUN] {
                    *is_added = false;
                }
            }
        }
        Self {
            hunks,
            ..Self::default()
        }
    }

    /// A few numbers, of which two codes share one if they share a stretch as long as a leak.
    pub fn marks(&self) -> HashSet<u64> {
        let stretches = self
            .hunks
            .iter()
            .flat_map(|hunk| hunk.split(|(_, is_added)| !is_added));
        let least = |stretch| {
            let all: Vec<_> = runs(stretch, MIN_TOKENS + 1 - WINDOW).collect();
            all.windows(WINDOW)
                .filter_map(|window| window.iter().min().copied())
                .collect::<Vec<_>>()
        };
        stretches.flat_map(least).collect()
    }

    /// For each file, the one of `files` that its lines most likely came from, since a task may
    /// have moved them.
    pub fn homes<'a>(&self, files: &[(&'a str, &'a [u8])]) -> HashMap<&str, &'a str> {
        let mut homes = HashMap::new();
        for (path, lines) in &self.lines {
            if let Some(home) = home_of(path, lines, files) {
                homes.insert(path.as_str(), home);
            }
        }
        homes
    }
}

impl Runs {
    pub fn of_texts<'a>(texts: impl IntoIterator<Item = &'a [u8]>) -> Self {
        Self(texts.into_iter().flat_map(runs_of).collect())
    }

    /// The runs that hold an added token.
    pub fn of_written<'a>(all: impl IntoIterator<Item = &'a Written>) -> Self {
        let mut found = Self::default();
        for written in all {
            found.add(written);
        }
        found
    }

    pub fn add(&mut self, written: &Written) {
        for hunk in &written.hunks {
            let all = hunk.windows(RUN).zip(runs(hunk, RUN));
            self.0.extend(
                all.filter(|(run, _)| run.iter().any(|(_, is_added)| *is_added))
                    .map(|(_, hash)| hash),
            );
        }
    }
}

fn tokens(text: &[u8]) -> impl Iterator<Item = u64> {
    let is_comment =
        |line: &&[u8]| matches!(line.trim_ascii_start(), [b'#', ..] | [b'/', b'/', ..]);
    text.split(|&byte| byte == b'\n')
        .filter(move |line| !is_comment(line))
        .flat_map(taskmine_search::tokens)
        .map(|(hash, _)| hash)
}

fn runs(tokens: &[(u64, bool)], length: usize) -> impl Iterator<Item = u64> {
    tokens.windows(length).map(|run| {
        run.iter()
            .fold(0, |all, (token, _)| taskmine_search::mix(all, *token))
    })
}

fn runs_of(text: &[u8]) -> Vec<u64> {
    tokens(text)
        .collect::<Vec<_>>()
        .windows(RUN)
        .map(taskmine_search::fingerprint)
        .collect()
}

/// The file that holds most of `lines`, and half of them at least. One with the same name comes
/// first.
fn home_of<'a>(path: &str, lines: &[Vec<u8>], files: &[(&'a str, &[u8])]) -> Option<&'a str> {
    let wanted: HashSet<_> = lines.iter().map(Vec::as_slice).collect();
    let lines_held = |bytes: &[u8]| {
        let all = bytes.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
        all.filter(|line| wanted.contains(line))
            .collect::<HashSet<_>>()
            .len()
    };
    let name = path.rsplit('/').next();
    let (namesakes, others): (Vec<_>, Vec<_>) = files
        .iter()
        .partition(|(other, _)| other.rsplit('/').next() == name);
    [namesakes, others]
        .into_iter()
        .find_map(|candidates: Vec<&(&str, &[u8])>| {
            let ranked = candidates
                .into_iter()
                .map(|&(other, bytes)| (lines_held(bytes), other.ends_with(path), other));
            let (held, _, home) = ranked.max()?;
            (2 * held >= wanted.len()).then_some(home)
        })
}

#[cfg(test)]
pub mod tests {
    use super::*;

    /// Forty-eight tokens that no other `name` shares.
    pub fn body(name: &str) -> String {
        (0..6)
            .map(|n| format!("    {name}{n} = call_{name}(value, '{n}') + other\n"))
            .collect()
    }

    pub fn patch(path: &str, added: &str) -> Vec<u8> {
        let lines: String = added.lines().map(|line| format!("+{line}\n")).collect();
        format!("--- a/{path}\n+++ b/{path}\n@@ -1,2 +1,9 @@\n def f(value):\n-    pass\n{lines}")
            .into()
    }

    #[test]
    fn code_is_found_in_another_place_and_layout() {
        let written = Written::of_patch(&patch("a.py", &(body("a") + &body("b"))));
        let reformatted = body("a")
            .replace('\'', "\"")
            .replace(", ", ",\r\n  # a note\r\n");
        assert_eq!(written.share_in_texts([reformatted.as_bytes()]), 0.5);
        assert_eq!(
            written.share_in(&Runs::of_texts([body("c").as_bytes()])),
            0.0
        );
        assert_eq!(
            written.homes(&[("a.py", b"x"), ("src/b.py", body("b").as_bytes())])["a.py"],
            "src/b.py"
        );
    }

    #[test]
    fn only_added_lines_of_source_files_count() {
        let written = Written::of_patch(
            &[
                patch("Dockerfile", &body("a")),
                patch("a.py", "x = 1\n\n# why"),
            ]
            .concat(),
        );
        assert_eq!((written.tokens(), written.lines["a.py"].len()), (3, 2));
    }

    #[test]
    fn a_shared_stretch_gives_a_shared_mark_and_a_shared_line_does_not() {
        let marks = |text: String| Written::of_text(text.as_bytes()).marks();
        assert!(!marks(body("a") + &body("b")).is_disjoint(&marks(body("c") + &body("a"))));
        assert!(marks(body("a") + "return x + 1").is_disjoint(&marks(body("b") + "return x + 1")));
    }
}
