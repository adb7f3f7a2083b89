//! Differences between trees, and a workspace as a git repository.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use git2::{
    Delta, Diff, DiffOptions, IndexEntry, IndexTime, Oid, Patch, Repository, RepositoryInitOptions,
    Signature, Time,
};

use crate::base::digest::Digest;
use crate::base::tree::{Mode, Tree};

/// The address on the first commit of every workspace.
pub const WORKSPACE_AUTHOR: &str = "taskmine@example.invalid";

#[derive(Default, Clone)]
pub struct Difference {
    pub patch: Vec<u8>,
    pub files: usize,
    /// The non-blank lines that the patch adds, trimmed.
    pub added: Vec<Vec<u8>>,
}

impl Difference {
    /// A hash of the added lines in any order, so that it survives code being moved about.
    pub fn content_hash(&self) -> String {
        let mut lines: Vec<_> = self.added.iter().collect();
        lines.sort();
        format!(
            "sha256:{}",
            lines
                .into_iter()
                .fold(Digest::default(), Digest::with)
                .hex()
        )
    }
}

/// The patch that gives `from` the text files of `to`. It removes none.
pub fn between(from: &Tree, to: &Tree) -> Result<Difference> {
    let mut difference = Difference::default();
    for path in to.paths() {
        let Some(new) = to.bytes(path).filter(|new| from.bytes(path) != Some(new)) else {
            continue;
        };
        let old = from.bytes(path).unwrap_or_default();
        let is_new = !from.contains(path);
        // Not every tool can read the patch for a new file that is empty.
        let new = if is_new && new.is_empty() { b"\n" } else { new };
        let mut options = DiffOptions::new();
        let name = Some(Path::new(path));
        let mut patch = Patch::from_buffers(
            old,
            name,
            new,
            name,
            Some(options.force_text(true).patience(true)),
        )?;
        difference.files += 1;
        patch.print(&mut |_, _, line| {
            let content = line.content();
            match line.origin() {
                // The `index` line would state a file mode, and libgit2 does not know it here.
                'F' => {
                    let header = content.split_inclusive(|&byte| byte == b'\n');
                    for line in header.filter(|line| !line.starts_with(b"index ")) {
                        let is_origin = is_new && line.starts_with(b"--- ");
                        difference.patch.extend(if is_origin {
                            b"new file mode 100644\n--- /dev/null\n"
                        } else {
                            line
                        });
                    }
                }
                sign @ ('+' | '-' | ' ') => {
                    difference.patch.extend([&[sign as u8], content].concat())
                }
                _ => difference.patch.extend(content),
            }
            if line.origin() == '+' && !content.trim_ascii().is_empty() {
                difference.added.push(content.trim_ascii().to_vec());
            }
            true
        })?;
    }
    Ok(difference)
}

/// Applies a patch that [`between`] made, and returns the numbers of the lines that it adds to each
/// file.
pub fn apply(tree: &mut Tree, patch: &[u8]) -> Result<BTreeMap<String, BTreeSet<usize>>> {
    let diff = Diff::from_buffer(patch)?;
    let mut added = BTreeMap::new();
    for index in 0..diff.deltas().len() {
        let patch = Patch::from_diff(&diff, index)?.context("the patch changes a binary file")?;
        let path =
            String::from_utf8_lossy(patch.delta().new_file().path_bytes().unwrap_or_default())
                .into_owned();
        let old = if patch.delta().status() == Delta::Added {
            Some(&[][..])
        } else {
            tree.bytes(&path)
        };
        let old = old.with_context(|| format!("the patch changes {path}, which does not exist"))?;
        let (new, added_lines) = apply_to_file(&patch, &path, old)?;
        if !added_lines.is_empty() {
            added.insert(path.clone(), added_lines);
        }
        tree.put(path, new);
    }
    Ok(added)
}

/// The file's new contents, and the numbers of the added lines.
fn apply_to_file(patch: &Patch, path: &str, old: &[u8]) -> Result<(Vec<u8>, BTreeSet<usize>)> {
    let mut old = old
        .split_inclusive(|&byte| byte == b'\n')
        .zip(1..)
        .peekable();
    let mut new = Vec::new();
    let mut added = BTreeSet::new();
    for hunk in 0..patch.num_hunks() {
        let (header, length) = patch.hunk(hunk)?;
        while let Some((unchanged, _)) = old.next_if(|(_, number)| *number < header.old_start()) {
            new.push(unchanged);
        }
        for position in 0..length {
            let line = patch.line_in_hunk(hunk, position)?;
            let mut content = line.content();
            // A mark after the line says that it ends the file without a newline.
            if patch
                .line_in_hunk(hunk, position + 1)
                .is_ok_and(|next| "=<>".contains(next.origin()))
            {
                content = content.strip_suffix(b"\n").unwrap_or(content);
            }
            if matches!(line.origin(), ' ' | '-') {
                ensure!(
                    old.next().is_some_and(|(text, _)| text == content),
                    "the patch does not fit {path}"
                );
            }
            if matches!(line.origin(), ' ' | '+') {
                new.push(content);
            }
            if line.origin() == '+' {
                added.insert(new.len());
            }
        }
    }
    new.extend(old.map(|(unchanged, _)| unchanged));
    Ok((new.concat(), added))
}

/// Writes `tree` into `folder` as a new repository of one commit, untouched by the user's git
/// settings.
pub fn check_out(tree: &Tree, folder: &Path) -> Result<()> {
    tree.write(folder)?;
    let repository = Repository::init_opts(
        folder,
        RepositoryInitOptions::new()
            .initial_head("main")
            .external_template(false),
    )?;
    fs_err::create_dir_all(repository.path().join("info"))?;
    fs_err::write(
        repository.path().join("info/attributes"),
        "* -text -filter -ident -working-tree-encoding\n",
    )?;
    let mut index = repository.index()?;
    for (path, entry) in tree.iter() {
        let mode = match entry.mode {
            Mode::File => 0o100_644,
            Mode::Executable => 0o100_755,
            Mode::Symlink => 0o120_000,
        };
        let never = IndexTime::new(0, 0);
        let id = Oid::ZERO_SHA1;
        let (dev, ino, uid, gid, file_size, flags, flags_extended) = Default::default();
        let path = path.into();
        let blank = IndexEntry {
            ctime: never,
            mtime: never,
            dev,
            ino,
            mode,
            uid,
            gid,
            file_size,
            id,
            flags,
            flags_extended,
            path,
        };
        index.add_frombuffer(&blank, &entry.bytes)?;
    }
    index.write()?;
    let author = Signature::new("taskmine", WORKSPACE_AUTHOR, &Time::new(946_684_800, 0))?;
    let files = repository.find_tree(index.write_tree()?)?;
    repository.commit(
        Some("HEAD"),
        &author,
        &author,
        "Start of the task\n",
        &files,
        &[],
    )?;
    Ok(())
}
