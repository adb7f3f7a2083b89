//! Where the tasks' details go: into the page while it has room, and then into files beside it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::base::cache;

pub struct DetailStorage {
    pub folder: PathBuf,
    pub in_page: String,
    room: usize,
    files: usize,
}

impl DetailStorage {
    pub fn beside(page: &Path, room: usize) -> Self {
        Self {
            folder: page.with_added_extension("details"),
            in_page: String::new(),
            room,
            files: 0,
        }
    }

    /// Stores a batch of details by the ids of their tasks. Returns the number of their file, if
    /// they need one.
    pub fn put(&mut self, details: BTreeMap<&str, &str>) -> Result<Option<usize>> {
        if self.in_page.len() + details.values().map(|detail| detail.len()).sum::<usize>()
            <= self.room
        {
            let tag = |(id, text)| {
                format!("<script type=\"text/plain\" id=\"of-{id}\">{text}</script>\n")
            };
            self.in_page.extend(details.into_iter().map(tag));
            return Ok(None);
        }
        // A script, since a page that is opened from the disk can fetch no other kind of file.
        let script = format!(
            "document.currentScript.details = {};\n",
            serde_json::to_string(&details)?
        );
        cache::write_whole(&self.file(self.files), script.as_bytes())?;
        self.files += 1;
        Ok(Some(self.files - 1))
    }

    /// Removes the files that an earlier report left. Returns the folder if it is needed.
    pub fn close(self) -> Option<PathBuf> {
        let mut number = self.files;
        while std::fs::remove_file(self.file(number)).is_ok() {
            number += 1;
        }
        let _ = std::fs::remove_dir(&self.folder);
        (self.files > 0).then_some(self.folder)
    }

    fn file(&self, number: usize) -> PathBuf {
        self.folder.join(format!("{number}.js"))
    }
}
