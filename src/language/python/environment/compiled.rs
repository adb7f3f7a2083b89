//! What the compiled extensions that a task carries ask of its image.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::base::tree::Tree;
use crate::environment::base::DebianRelease;

/// A version of a system library that a binary needs, as it stands in its table of names.
static SYMBOL_VERSION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\x00(GLIBC|GLIBCXX|CXXABI)_([0-9]+(?:\.[0-9]+)+)").expect("the pattern is valid")
});
/// Where an ELF header names the processor.
const MACHINE_OFFSET: usize = 18;

/// Says why a file would not load on that release of Debian, as in `fast.so needs GLIBC_2.38`.
pub fn missing_symbol(files: &Tree, release: &DebianRelease) -> Option<String> {
    for (path, bytes) in libraries(files) {
        for found in SYMBOL_VERSION.captures_iter(bytes) {
            let family = String::from_utf8_lossy(&found[1]);
            let version = String::from_utf8_lossy(&found[2]);
            let numbers: Vec<u32> = version
                .split('.')
                .filter_map(|number| number.parse().ok())
                .collect();
            if release
                .symbols
                .iter()
                .any(|&(name, newest)| name == family && numbers.as_slice() > newest)
            {
                return Some(format!("{path} needs {family}_{version}"));
            }
        }
    }
    None
}

/// The processor that the files are compiled for, as `uname -m` names it.
pub fn processor(files: &Tree) -> Option<&'static str> {
    libraries(files).find_map(
        |(_, bytes)| match bytes.get(MACHINE_OFFSET..MACHINE_OFFSET + 2)? {
            [62, 0] => Some("x86_64"),
            [183, 0] => Some("aarch64"),
            _ => None,
        },
    )
}

fn libraries(files: &Tree) -> impl Iterator<Item = (&str, &[u8])> {
    let all = files.iter().map(|(path, entry)| (path, &*entry.bytes));
    all.filter(|(path, bytes)| {
        (path.ends_with(".so") || path.contains(".so.")) && bytes.starts_with(b"\x7fELF")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn library(path: &str, machine: u8, names: &str) -> Tree {
        let mut files = Tree::default();
        files.put(
            path,
            [&b"\x7fELF"[..], &[0; 14], &[machine, 0], names.as_bytes()].concat(),
        );
        files
    }

    #[test]
    fn a_library_fits_up_to_the_newest_symbols_of_the_base() {
        let bookworm = DebianRelease::of("python:3.8-bookworm", "3.8.10").unwrap();
        let trixie = DebianRelease::of("python:3.12-trixie", "3.12.1").unwrap();
        let built_on_noble = library("a/fast.so", 62, "\0GLIBC_2.2.5\0GLIBC_2.4\0GLIBC_2.38\0");
        assert_eq!(
            missing_symbol(&built_on_noble, &bookworm).unwrap(),
            "a/fast.so needs GLIBC_2.38"
        );
        assert_eq!(missing_symbol(&built_on_noble, &trixie), None);
        assert_eq!(
            missing_symbol(
                &library("b.so", 62, "\0GLIBC_2.36\0GLIBCXX_3.4.9\0"),
                &bookworm
            ),
            None
        );
        let newer = library("libc.so.1", 62, "\0GLIBC_2.17\0GLIBCXX_3.4.34\0");
        assert_eq!(
            missing_symbol(&newer, &trixie).unwrap(),
            "libc.so.1 needs GLIBCXX_3.4.34"
        );
        assert_eq!(
            missing_symbol(&Tree::of(&[("notes.so", "\0GLIBC_2.99\0")]), &trixie),
            None
        );
    }

    #[test]
    fn the_processor_is_read_from_the_header() {
        assert_eq!(processor(&library("a.so", 62, "")), Some("x86_64"));
        assert_eq!(processor(&library("a.so", 183, "")), Some("aarch64"));
        assert_eq!(
            processor(&Tree::of(&[("a.py", ""), ("b.so", "\x7fELF")])),
            None
        );
    }
}
