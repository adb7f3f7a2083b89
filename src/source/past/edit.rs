//! What one step did to one file.

use anyhow::Result;
use git2::{DiffOptions, Patch};

use crate::base::text;

/// Of a larger file, only the name is kept.
pub(super) const MAX_BYTES: usize = 1 << 20;

#[derive(Clone, Default)]
pub struct Edit {
    pub path: String,
    pub is_new: bool,
    /// The lines that are not blank, with their indentation.
    pub added: Vec<String>,
    pub removed: Vec<String>,
}

impl Edit {
    /// A side is `None` where the file does not exist.
    pub fn between(path: &str, old: Option<&[u8]>, new: Option<&[u8]>) -> Result<Self> {
        let mut edit = Self {
            path: path.to_owned(),
            is_new: old.is_none(),
            ..Self::default()
        };
        let (old, new) = (old.unwrap_or_default(), new.unwrap_or_default());
        if old.len().max(new.len()) > MAX_BYTES {
            return Ok(edit);
        }
        let mut options = DiffOptions::new();
        options.context_lines(0).ignore_whitespace_eol(true);
        let mut patch = Patch::from_buffers(old, None, new, None, Some(&mut options))?;
        patch.print(&mut |_, _, line| {
            let content = text::lossy(line.content().trim_ascii_end());
            match line.origin() {
                '+' if !content.is_empty() => edit.added.push(content),
                '-' if !content.is_empty() => edit.removed.push(content),
                _ => {}
            }
            true
        })?;
        Ok(edit)
    }
}
