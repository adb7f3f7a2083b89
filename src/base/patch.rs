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

/// What a patch does to a file.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Kept,
    New,
    Removed { is_executable: bool },
}

impl Status {
    /// What stands for one line of the header that libgit2 writes, which knows only two texts.
    fn header_line(self, line: &[u8]) -> Vec<u8> {
        match self {
            // It would state a file mode.
            _ if line.starts_with(b"index ") => Vec::new(),
            Self::New if line.starts_with(b"--- ") => {
                b"new file mode 100644\n--- /dev/null\n".into()
            }
            Self::Removed { is_executable } if line.starts_with(b"--- ") => {
                let mode = if is_executable { 755 } else { 644 };
                [format!("deleted file mode 100{mode}\n").as_bytes(), line].concat()
            }
            Self::Removed { .. } if line.starts_with(b"+++ ") => b"+++ /dev/null\n".into(),
            _ => line.into(),
        }
    }
}

impl Difference {
    fn add(&mut self, path: &str, old: &[u8], new: &[u8], status: Status) -> Result<()> {
        let mut options = DiffOptions::new();
        options.force_text(true).patience(true);
        let name = Some(Path::new(path));
        let mut patch = Patch::from_buffers(old, name, new, name, Some(&mut options))?;
        self.files += 1;
        patch.print(&mut |_, _, line| {
            let content = line.content();
            match line.origin() {
                'F' => {
                    let header = content.split_inclusive(|&byte| byte == b'\n');
                    self.patch
                        .extend(header.flat_map(|line| status.header_line(line)));
                }
                sign @ ('+' | '-' | ' ') => self.patch.extend([&[sign as u8], content].concat()),
                _ => self.patch.extend(content),
            }
            if line.origin() == '+' && !content.trim_ascii().is_empty() {
                self.added.push(content.trim_ascii().to_vec());
            }
            true
        })?;
        Ok(())
    }

    /// Tells patches apart that add the same few lines in different places.
    pub fn patch_hash(&self) -> String {
        format!("sha256:{}", Digest::default().with(&self.patch).hex())
    }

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
        if let Some(new) = to.bytes(path).filter(|new| from.bytes(path) != Some(new)) {
            let old = from.bytes(path).unwrap_or_default();
            let status = if from.contains(path) {
                Status::Kept
            } else {
                Status::New
            };
            // Not every tool can read the patch for a new file that is empty.
            let new = if status == Status::New && new.is_empty() {
                b"\n"
            } else {
                new
            };
            difference.add(path, old, new, status)?;
        }
    }
    Ok(difference)
}

/// The same, and it removes the files that `to` lacks. Not every tool can read the patch for an
/// empty one, so those stay.
pub fn with_removals(from: &Tree, to: &Tree) -> Result<Difference> {
    let mut difference = between(from, to)?;
    for path in from.paths().filter(|path| !to.contains(path)) {
        if let Some(old) = from.bytes(path).filter(|old| !old.is_empty()) {
            let is_executable = from
                .entry(path)
                .is_some_and(|entry| entry.mode == Mode::Executable);
            difference.add(path, old, b"", Status::Removed { is_executable })?;
        }
    }
    Ok(difference)
}

/// The patch as git writes it, also of binary files, links and modes. `scratch` is an empty folder.
pub fn of_any_files(from: &Tree, to: &Tree, scratch: &Path) -> Result<Vec<u8>> {
    let repository = Repository::init_opts(
        scratch,
        RepositoryInitOptions::new()
            .bare(true)
            .external_template(false),
    )?;
    let changed = |tree: &Tree, other: &Tree| -> Result<git2::Tree<'_>> {
        let mut index = git2::Index::new()?;
        for (path, entry) in tree
            .iter()
            .filter(|(path, entry)| other.entry(path) != Some(entry))
        {
            let id = repository.blob(&entry.bytes)?;
            index.add(&IndexEntry {
                id,
                ..index_entry(path, entry.mode)
            })?;
        }
        Ok(repository.find_tree(index.write_tree_to(&repository)?)?)
    };
    let mut options = DiffOptions::new();
    options.show_binary(true).id_abbrev(40);
    let diff = repository.diff_tree_to_tree(
        Some(&changed(from, to)?),
        Some(&changed(to, from)?),
        Some(&mut options),
    )?;
    let mut patch = Vec::new();
    for number in 0..diff.deltas().len() {
        if let Some(mut file) = Patch::from_diff(&diff, number)? {
            patch.extend(&*file.to_buf()?);
        }
    }
    Ok(patch)
}

/// Applies a patch that [`between`] made, and returns the numbers of the lines that it adds to each
/// file.
pub fn apply(tree: &mut Tree, patch: &[u8]) -> Result<BTreeMap<String, BTreeSet<usize>>> {
    let diff = Diff::from_buffer(patch)?;
    let mut added = BTreeMap::new();
    for index in 0..diff.deltas().len() {
        let patch = Patch::from_diff(&diff, index)?.context("the patch changes a binary file")?;
        let is_removal = patch.delta().status() == Delta::Deleted;
        let file = if is_removal {
            patch.delta().old_file()
        } else {
            patch.delta().new_file()
        };
        let path = String::from_utf8_lossy(file.path_bytes().unwrap_or_default()).into_owned();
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
        if is_removal {
            tree.remove(&path);
        } else {
            tree.put(path, new);
        }
    }
    Ok(added)
}

/// Takes out of `added` the lines that only moved or were indented anew: those that `before` had
/// and `after` has no more often.
pub fn keep_new_lines(before: &Tree, after: &Tree, added: &mut BTreeMap<String, BTreeSet<usize>>) {
    let mut gained = BTreeMap::<&[u8], isize>::new();
    let changed = |path: &&str| before.bytes(path) != after.bytes(path);
    for (tree, sign) in [(before, -1), (after, 1)] {
        for line in tree
            .paths()
            .filter(changed)
            .flat_map(|path| trimmed_lines(tree, path))
        {
            *gained.entry(line).or_default() += sign;
        }
    }
    for (path, numbers) in added {
        let lines = trimmed_lines(after, path);
        numbers.retain(|number| {
            lines
                .get(number - 1)
                .is_some_and(|line| gained.get(line) > Some(&0))
        });
    }
}

fn trimmed_lines<'t>(tree: &'t Tree, path: &str) -> Vec<&'t [u8]> {
    let lines = tree
        .bytes(path)
        .unwrap_or_default()
        .split(|&byte| byte == b'\n');
    lines.map(<[u8]>::trim_ascii).collect()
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

fn index_entry(path: &str, mode: Mode) -> IndexEntry {
    let never = IndexTime::new(0, 0);
    let (dev, ino, uid, gid, file_size, flags, flags_extended) = Default::default();
    IndexEntry {
        ctime: never,
        mtime: never,
        dev,
        ino,
        mode: match mode {
            Mode::File => 0o100_644,
            Mode::Executable => 0o100_755,
            Mode::Symlink => 0o120_000,
        },
        uid,
        gid,
        file_size,
        id: Oid::ZERO_SHA1,
        flags,
        flags_extended,
        path: path.into(),
    }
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
        index.add_frombuffer(&index_entry(path, entry.mode), &entry.bytes)?;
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
