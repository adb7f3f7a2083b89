//! Printing. Results go to standard output and all else to standard error; a closed pipe is no error.

use std::io::Write;
use std::path::Path;

use serde::{Serialize, Serializer as _};

macro_rules! say {
    ($($text:tt)*) => { $crate::cli::output::line(std::io::stdout(), &format!($($text)*)) };
}
macro_rules! tell {
    ($($text:tt)*) => { $crate::cli::output::line(std::io::stderr(), &format!($($text)*)) };
}
pub(super) use {say, tell as warn};

/// Text from a repository must not steer the terminal.
pub fn line(mut stream: impl Write, text: &str) {
    let _ = writeln!(stream, "{}", text.replace(|it: char| it.is_control() && it != '\n' && it != '\t', "\u{fffd}"));
}

pub fn json(value: &impl Serialize) -> anyhow::Result<()> {
    let _ = writeln!(std::io::stdout(), "{}", serde_json::to_string_pretty(value)?);
    Ok(())
}

/// Item by item, so that a long list needs no room.
pub fn json_list(items: impl Iterator<Item = serde_json::Value>) {
    let mut out = serde_json::Serializer::pretty(std::io::BufWriter::new(std::io::stdout().lock()));
    let _ = out.collect_seq(items);
    let _ = writeln!(out.into_inner());
}

/// Columns of numbers are set to the right.
pub fn table<const N: usize>(header: [&str; N], rows: &[[String; N]]) {
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).fold(header[column].len(), usize::max);
    let is_numeric = |column: usize| rows.iter().all(|row| row[column].parse::<f64>().is_ok() || row[column] == "-");
    let layout: [_; N] = std::array::from_fn(|column| (width(column), is_numeric(column)));
    for row in [&header.map(str::to_owned)].into_iter().chain(rows) {
        let cell = |(text, &(width, is_numeric)): (&String, &(usize, bool))| match is_numeric {
            true => format!("{text:>width$}"),
            false => format!("{text:width$}"),
        };
        say!("{}", row.iter().zip(&layout).map(cell).collect::<Vec<_>>().join("  ").trim_end());
    }
}

/// A path as the user would type it.
pub fn quoted(path: &Path) -> String {
    shlex::try_quote(&path.to_string_lossy()).map_or_else(|_| path.display().to_string(), Into::into)
}
