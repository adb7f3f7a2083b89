//! Opens the archives and compressed files that lie inside a source, so that they can be searched.

use std::io::Read;

use super::archive;
use crate::base::size_limits::Limits;
use crate::base::tree::Tree;

const MAX_DEPTH: usize = 4;
const LIMITS: Limits = Limits {
    max_bytes: 256 << 20,
    max_files: 50_000,
};

/// How the packed formats begin that nothing here reads: 7-Zip, RAR, LZ4, lzip, LZMA, compress,
/// SquashFS, Cabinet, Debian's and RPM packages, and git's packs and bundles.
const UNREAD_FORMATS: [&[u8]; 13] = [
    b"7z\xbc\xaf\x27\x1c",
    b"Rar!\x1a\x07",
    b"\x04\x22\x4d\x18",
    b"LZIP\x01",
    b"\x5d\x00\x00",
    b"\x1f\x9d",
    b"hsqs",
    b"MSCF\0",
    b"!<arch>\ndebian",
    b"\xed\xab\xee\xdb",
    b"PACK\0\0\0",
    b"# v2 git bundle\n",
    b"# v3 git bundle\n",
];

pub enum Opened {
    /// The file is no archive.
    Plain,
    /// The files of an archive, or the one file of a compressed one.
    Files(Tree),
    /// The file is an archive that cannot be read: of another format, damaged, encrypted, too large
    /// or nested too deep.
    Closed,
}

/// `depth` is the number of archives around the file.
pub fn open(bytes: &[u8], depth: usize) -> Opened {
    if UNREAD_FORMATS.iter().any(|start| bytes.starts_with(start)) {
        return Opened::Closed;
    }
    if let Some(stream) = decompressed(bytes) {
        return match LIMITS.read(stream) {
            Ok(plain) if is_tar(&plain) => unpacked(&plain, depth),
            Ok(plain) if depth < MAX_DEPTH => Opened::Files(single(&plain)),
            _ => Opened::Closed,
        };
    }
    if is_tar(bytes) || archive::is_zip(bytes) || is_zip_behind_a_script(bytes) {
        return unpacked(bytes, depth);
    }
    // Git's loose objects are such streams. Two bytes prove little, so what does not inflate is an
    // ordinary file.
    let is_like_zlib = matches!(bytes, [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..]) && depth < MAX_DEPTH;
    let inflated = is_like_zlib
        .then(|| LIMITS.read(flate2::read::ZlibDecoder::new(bytes)).ok())
        .flatten();
    inflated
        .filter(|plain| !plain.is_empty())
        .map_or(Opened::Plain, |plain| Opened::Files(single(&plain)))
}

fn decompressed(bytes: &[u8]) -> Option<Box<dyn Read + '_>> {
    Some(match bytes {
        [0x1f, 0x8b, ..] => Box::new(flate2::read::MultiGzDecoder::new(bytes)),
        [b'B', b'Z', b'h', b'1'..=b'9', 0x31 | 0x17, ..] => {
            Box::new(bzip2::read::MultiBzDecoder::new(bytes))
        }
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Box::new(lzma_rust2::XzReader::new(bytes, true)),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Box::new(zstd::Decoder::new(bytes).ok()?),
        _ => return None,
    })
}

/// A file that starts with zeros would pass for an empty tar, and the rest of it would go
/// unsearched.
fn is_tar(bytes: &[u8]) -> bool {
    bytes.get(257..262) == Some(b"ustar")
}

/// Whether a zip archive follows a first line of script, as in Python's zipapps.
fn is_zip_behind_a_script(bytes: &[u8]) -> bool {
    let after_first_line = bytes.splitn(2, |&byte| byte == b'\n').nth(1);
    bytes.starts_with(b"#!") && after_first_line.is_some_and(archive::is_zip)
}

fn unpacked(bytes: &[u8], depth: usize) -> Opened {
    if depth >= MAX_DEPTH {
        return Opened::Closed;
    }
    let files = if is_tar(bytes) {
        archive::unpack(bytes, LIMITS)
    } else {
        archive::unzip(bytes, LIMITS)
    };
    files.map_or(Opened::Closed, Opened::Files)
}

fn single(bytes: &[u8]) -> Tree {
    let mut tree = Tree::default();
    tree.put("file", bytes);
    tree
}
