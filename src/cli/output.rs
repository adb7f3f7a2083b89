//! Printing. Results go to standard output and all else to standard error; a closed pipe is no
//! error.

use std::io;
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::sync::OnceLock;

use anyhow::Result;
use serde::{Serialize, Serializer as _};

use crate::base::fault::fail;

macro_rules! say {
    ($($text:tt)*) => { $crate::cli::output::result_line(&format!($($text)*)) };
}
macro_rules! tell {
    ($($text:tt)*) => { $crate::cli::output::message_line(&format!($($text)*)) };
}
pub(super) use say;
pub(super) use tell as warn;

/// Why a result could not be written. The command still finishes its work, and then fails with
/// this.
static LOSS: OnceLock<io::Error> = OnceLock::new();

pub fn result_line(text: &str) {
    note_loss(writeln!(io::stdout(), "{}", printable(text)));
}

pub fn message_line(text: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(text));
}

pub fn json(value: &impl Serialize) -> Result<()> {
    note_loss(writeln!(
        io::stdout(),
        "{}",
        serde_json::to_string_pretty(value)?
    ));
    Ok(())
}

/// Item by item, so that a long list needs no room.
pub fn json_list(items: impl Iterator<Item = serde_json::Value>) {
    let write = || -> io::Result<()> {
        let mut out = io::BufWriter::new(io::stdout().lock());
        serde_json::Serializer::pretty(&mut out).collect_seq(items)?;
        writeln!(out)?;
        out.flush()
    };
    note_loss(write());
}

/// Fails if any of the results did not reach standard output.
pub fn finish() -> Result<()> {
    note_loss(io::stdout().flush());
    match LOSS.get() {
        Some(error) => fail!(
            Machine,
            "the result cannot be written ({error}); check the disk that it goes to"
        ),
        None => Ok(()),
    }
}

fn note_loss(written: io::Result<()>) {
    if let Some(error) = written
        .err()
        .filter(|error| error.kind() != ErrorKind::BrokenPipe)
    {
        LOSS.get_or_init(|| error);
    }
}

/// Text from a repository must not steer the terminal.
fn printable(text: &str) -> String {
    text.replace(
        |letter: char| letter.is_control() && letter != '\n' && letter != '\t',
        "\u{fffd}",
    )
}

/// Prints a table. Columns of numbers are set to the right.
pub fn table<const N: usize>(header: [&str; N], rows: &[[String; N]]) {
    let header = header.map(str::to_owned);
    let all_rows = || std::iter::once(&header).chain(rows);
    let is_number = |text: &str| text == "-" || text.parse::<f64>().is_ok();
    let mut lines = vec![String::new(); rows.len() + 1];
    for column in 0..N {
        let width = all_rows()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or_default();
        let is_numeric = rows.iter().all(|row| is_number(&row[column]));
        for (line, row) in lines.iter_mut().zip(all_rows()) {
            let text = &row[column];
            *line += &if is_numeric {
                format!("{text:>width$}  ")
            } else {
                format!("{text:width$}  ")
            };
        }
    }
    for line in lines {
        say!("{}", line.trim_end());
    }
}

/// A path as the user would type it.
pub fn quoted(path: &Path) -> String {
    shlex::try_quote(&path.to_string_lossy())
        .map_or_else(|_| path.display().to_string(), Into::into)
}
