//! Writes a task so that a file which another task of the set has too is a hard link to that.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Result;

use crate::base::digest::Digest;
use crate::base::sync::Hold as _;
use crate::base::tree::{Entry, Tree};
use crate::task::{self, Evidence};

/// For a hash of each file's name and contents, a place where this command has written it.
#[derive(Default)]
pub struct Links(Mutex<HashMap<u64, PathBuf>>);

impl Links {
    /// Writes into `staging`. The folder is about to be renamed to `place`.
    pub fn write(&self, task: &Evidence, files: &Tree, staging: &Path, place: &Path) -> Result<()> {
        // Only bugs come by the thousand, and differ in so little.
        match task.bug {
            Some(_) => self.write_linked(files, staging, place),
            None => files.write(staging),
        }
    }

    fn write_linked(&self, files: &Tree, staging: &Path, place: &Path) -> Result<()> {
        let mut unlinked = files.clone();
        for (path, entry) in files.iter().filter(|(path, _)| task::may_be_common(path)) {
            let key = Digest::default().with(path).with(&entry.bytes).number();
            let earlier = self.0.hold().get(&key).cloned();
            if earlier.is_some_and(|earlier| link(&earlier, entry, &staging.join(path))) {
                unlinked.remove(path);
            } else {
                self.0.hold().insert(key, place.join(path));
            }
        }
        unlinked.write(staging)
    }
}

/// It fails if the earlier file has gone or changed, or if the disk allows no more links to it.
fn link(earlier: &Path, entry: &Entry, new: &Path) -> bool {
    std::fs::read(earlier).is_ok_and(|bytes| bytes == *entry.bytes)
        && new
            .parent()
            .is_some_and(|folder| std::fs::create_dir_all(folder).is_ok())
        && std::fs::hard_link(earlier, new).is_ok()
}

#[test]
fn equal_files_are_linked_unless_the_user_may_edit_them_or_has() {
    use std::os::unix::fs::MetadataExt as _;
    let root = tempfile::tempdir().unwrap();
    let files = Tree::of(&[("tests/test.sh", "same"), ("instruction.md", "same")]);
    let links = Links::default();
    let write = |name: &str| {
        let folder = root.path().join(name);
        links.write_linked(&files, &folder, &folder).unwrap();
        let count = |path| folder.join(path).metadata().unwrap().nlink();
        (count("tests/test.sh"), count("instruction.md"))
    };
    assert_eq!([write("a"), write("b")], [(1, 1), (2, 1)]);
    std::fs::write(root.path().join("a/tests/test.sh"), "edit").unwrap();
    assert_eq!([write("c"), write("d")], [(1, 1), (2, 1)]);
    assert_eq!(
        std::fs::read(root.path().join("c/tests/test.sh")).unwrap(),
        b"same"
    );
}
