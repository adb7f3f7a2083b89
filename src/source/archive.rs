//! Reads tar, tar.gz and zip archives into memory.

use std::io::{Cursor, Read};

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::{Date, date};
use jiff::tz::TimeZone;

use super::tidy;
use crate::base::fault::{Blame, Fault, fail};
use crate::base::size_limits::{Collector, Limits};
use crate::base::tree::{Mode, Tree};

const GZIP: &[u8] = b"\x1f\x8b";
const ZIP: &[u8] = b"PK";

/// Every file and link, under the path that the archive gives it.
pub fn unpack(bytes: &[u8], limits: Limits) -> Result<Tree> {
    Ok(unpack_dated(bytes, limits)?.0)
}

/// The same for a zip, whatever stands before it in the file.
pub(super) fn unzip(bytes: &[u8], limits: Limits) -> Result<Tree> {
    let mut files = Collector::new(limits);
    read_zip(bytes, &mut files)?;
    files.finish()
}

/// The files without the archive's single top folder, and the day of the newest one.
pub(super) fn unpack_project(bytes: &[u8], limits: Limits) -> Result<(Tree, Date)> {
    let (tree, newest) = unpack_dated(bytes, limits)?;
    let mut tops = tree
        .paths()
        .filter(|path| !tidy::is_leftover(path))
        .map(|path| path.split_inclusive('/').next());
    let top = tops
        .next()
        .flatten()
        .filter(|top| top.ends_with('/') && tops.all(|other| other == Some(top)));
    Ok((
        top.map_or_else(|| tree.clone(), |top| tree.below(top)),
        believable(newest),
    ))
}

pub(super) fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(GZIP) || is_zip(bytes) || is_tar(bytes)
}

/// The day in UTC of a Unix time.
pub fn day(seconds: i64) -> Option<Date> {
    Some(
        Timestamp::from_second(seconds)
            .ok()?
            .to_zoned(TimeZone::UTC)
            .date(),
    )
}

/// A file's day, or today in place of the fixed stamps that reproducible builds write.
pub(super) fn believable(day: Option<Date>) -> Date {
    const FIXED: [Date; 3] = [date(2000, 1, 1), date(2016, 1, 1), date(2020, 2, 2)];
    let today = Timestamp::now().to_zoned(TimeZone::UTC).date();
    day.filter(|day| day.year() > 1990 && *day < today && !FIXED.contains(day))
        .unwrap_or(today)
}

fn unpack_dated(bytes: &[u8], limits: Limits) -> Result<(Tree, Option<Date>)> {
    let mut files = Collector::new(limits);
    let newest = if is_zip(bytes) {
        read_zip(bytes, &mut files)
    } else if bytes.starts_with(GZIP) {
        read_bounded_tar(flate2::read::MultiGzDecoder::new(bytes), &mut files, limits)
    } else if is_tar(bytes) {
        read_bounded_tar(bytes, &mut files, limits)
    } else {
        fail!(
            Broken,
            "the file is not a tar, tar.gz or zip archive; unpack it and name the folder"
        );
    };
    match newest {
        Ok(newest) => Ok((files.finish()?, newest)),
        Err(error) if error.is::<Fault>() => Err(error),
        Err(error) => {
            let cause = error.to_string().escape_debug().to_string();
            Err(Blame::Broken.error(format!(
                "the archive is damaged ({cause:.200}); download or make it again"
            )))
        }
    }
}

pub(super) fn is_zip(bytes: &[u8]) -> bool {
    bytes.starts_with(ZIP) && matches!(bytes.get(2..4), Some([3, 4] | [5, 6]))
}

/// Whether the bytes are a tar archive. One without files is nothing but its end mark.
fn is_tar(bytes: &[u8]) -> bool {
    bytes.get(257..262) == Some(b"ustar") || bytes.starts_with(&[0; 1024])
}

/// Bounds the whole stream, since long names and skipped entries can be bombs too.
fn read_bounded_tar(
    stream: impl Read,
    files: &mut Collector,
    limits: Limits,
) -> Result<Option<Date>> {
    const HEADER_BYTES_PER_FILE: u64 = 4096;
    let headers = (limits.max_files as u64)
        .saturating_add(16)
        .saturating_mul(HEADER_BYTES_PER_FILE);
    let mut stream = stream.take(limits.max_bytes.saturating_add(headers));
    let newest = read_tar(&mut stream, files);
    if stream.limit() == 0 {
        Err(limits.too_large())
    } else {
        newest
    }
}

fn read_tar(stream: impl Read, files: &mut Collector) -> Result<Option<Date>> {
    let mut newest = None;
    for entry in tar::Archive::new(stream).entries()? {
        let entry = entry?;
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let target = entry.link_name_bytes().unwrap_or_default().into_owned();
        let header = entry.header().clone();
        let kind = header.entry_type();
        let mode = mode_of(header.mode().ok());
        if kind.is_symlink() {
            files.add(&path, Mode::Symlink, &*target)?;
        } else if kind.is_hard_link() {
            files.copy(&String::from_utf8_lossy(&target), &path, mode)?;
        } else if (kind.is_file() || kind.is_contiguous() || kind.is_gnu_sparse())
            && !path.ends_with('/')
        {
            files.add(&path, mode, entry)?;
            newest = newest.max(
                header
                    .mtime()
                    .ok()
                    .and_then(|seconds| day(seconds.try_into().ok()?)),
            );
        }
    }
    Ok(newest)
}

fn read_zip(bytes: &[u8], files: &mut Collector) -> Result<Option<Date>> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
    let mut newest = None;
    for number in 0..archive.len() {
        let entry = archive.by_index(number)?;
        let path = entry.name()?.replace('\\', "/");
        if path.ends_with('/') {
            continue;
        }
        let day = |time: zip::DateTime| {
            Date::new(time.year() as i16, time.month() as i8, time.day() as i8).ok()
        };
        newest = newest.max(entry.last_modified().and_then(day));
        let mode = if entry.is_symlink() {
            Mode::Symlink
        } else {
            mode_of(entry.unix_mode())
        };
        files.add(&path, mode, entry)?;
    }
    Ok(newest)
}

fn mode_of(permissions: Option<u32>) -> Mode {
    if permissions.is_some_and(|bits| bits & 0o100 != 0) {
        Mode::Executable
    } else {
        Mode::File
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write as _;

    use super::*;
    use crate::source::fixtures::{LIMITS, blame};

    #[test]
    fn a_tar_without_files_is_read() {
        assert!(
            unpack(&Tree::default().to_tar().unwrap(), LIMITS)
                .unwrap()
                .is_empty()
        );
    }

    fn zipped(path: &str, contents: &[u8]) -> Vec<u8> {
        let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
        let time = zip::DateTime::from_date_and_time(2021, 3, 4, 0, 0, 0).unwrap();
        archive
            .start_file(
                path,
                zip::write::SimpleFileOptions::default().last_modified_time(time),
            )
            .unwrap();
        archive.write_all(contents).unwrap();
        archive.finish().unwrap().into_inner()
    }

    #[test]
    fn a_tar_comes_back_whole() {
        let mut tree = Tree::of(&[("top/.git/HEAD", "x")]);
        tree.insert("top/run", Mode::Executable, "y");
        tree.insert("top/link", Mode::Symlink, "run");
        assert_eq!(unpack(&tree.to_tar().unwrap(), LIMITS).unwrap(), tree);
        assert_eq!(unpack(&tree.to_tar_gz().unwrap(), LIMITS).unwrap(), tree);
    }

    #[test]
    fn a_project_is_dated_by_its_files_unless_their_stamp_is_fixed() {
        let project = unpack_project(&zipped("top/a.py", b"x"), LIMITS).unwrap();
        assert_eq!(project, (Tree::of(&[("a.py", "x")]), date(2021, 3, 4)));
        for stamp in [
            date(1970, 1, 1),
            date(1980, 1, 1),
            date(2016, 1, 1),
            date(2020, 2, 2),
            date(9000, 1, 1),
        ] {
            assert!((2025..9000).contains(&believable(Some(stamp)).year()));
        }
    }

    #[test]
    fn escapes_and_bombs_are_refused() {
        let mut through_link = Tree::of(&[("link/a", "")]);
        through_link.insert("link", Mode::Symlink, "..");
        let bomb = zipped("a", &vec![0; LIMITS.max_bytes as usize + 1]);
        for bytes in [
            zipped("../a", b""),
            zipped("/a", b""),
            through_link.to_tar().unwrap(),
            bomb,
        ] {
            assert_eq!(blame(unpack(&bytes, LIMITS)), Blame::Unsuitable);
        }
        let two = Tree::of(&[("a", ""), ("b", "")]).to_tar().unwrap();
        assert_eq!(
            blame(unpack(
                &two,
                Limits {
                    max_files: 1,
                    ..LIMITS
                }
            )),
            Blame::Unsuitable
        );
    }

    #[test]
    fn a_cut_archive_is_broken() {
        let tree = Tree::of(&[("a", &"x".repeat(5000))]);
        for bytes in [
            zipped("a", b"x"),
            tree.to_tar().unwrap(),
            tree.to_tar_gz().unwrap(),
            b"text".to_vec(),
        ] {
            assert_eq!(
                blame(unpack(&bytes[..bytes.len() / 2], LIMITS)),
                Blame::Broken
            );
        }
    }
}
