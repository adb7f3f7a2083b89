//! The files of a workspace from which git takes commands to run. A sandboxed command can write
//! them, and the user's own git would then run its code outside the sandbox.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{Metadata, Permissions};
use std::os::unix::ffi::OsStrExt as _;
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

use crate::base::cache;
use crate::base::text::pattern;
use crate::base::tree::Mode;

/// Git ignores a file with this added to its name.
pub const SET_ASIDE: &str = "untrusted";
const STEERING_NAMES: [&str; 4] = ["config", "config.worktree", "commondir", "hooks"];

pub struct GitSettings {
    workspace: PathBuf,
    /// `None` for a file that cannot be read, such as a pipe.
    files: BTreeMap<PathBuf, Option<Contents>>,
}

#[derive(PartialEq)]
struct Contents {
    mode: Mode,
    /// The file's contents, or a link's target.
    bytes: Vec<u8>,
}

impl GitSettings {
    /// Reads the settings of every repository in the workspace, nested and bare ones too.
    pub fn read(workspace: &Path) -> Self {
        let mut files = BTreeMap::new();
        let mut pending = vec![(workspace.to_owned(), None)];
        while let Some((folder, outer_git_folder)) = pending.pop() {
            // Git can enter a folder that cannot be listed.
            grant(&folder, 0o500);
            let git_folder = if is_git_folder(&folder) {
                Some(folder.clone())
            } else {
                outer_git_folder
            };
            for entry in std::fs::read_dir(&folder).into_iter().flatten().flatten() {
                let path = entry.path();
                let Ok(metadata) = path.symlink_metadata() else {
                    continue;
                };
                if metadata.is_dir() {
                    pending.push((path, git_folder.clone()));
                } else if steers_git(&path, &metadata, git_folder.as_deref()) {
                    let contents = Contents::read(&path, &metadata);
                    files.insert(path, contents);
                }
            }
        }
        Self {
            workspace: workspace.to_owned(),
            files,
        }
    }

    /// Renames each file that is new or changed since `read`, and puts the old one back. Gives
    /// their paths.
    pub fn restore(&self) -> Result<Vec<PathBuf>> {
        let mut undone = Vec::new();
        for (path, now) in Self::read(&self.workspace).files {
            let before = self.files.get(&path);
            if before == Some(&now) || is_plain_configuration(&path, now.as_ref()) {
                continue;
            }
            let advice = || {
                format!(
                    "{} may hold commands, so run no git there until it is gone",
                    path.display()
                )
            };
            undo(&path, before.and_then(Option::as_ref)).with_context(advice)?;
            undone.push(path);
        }
        Ok(undone)
    }
}

impl Contents {
    fn read(path: &Path, metadata: &Metadata) -> Option<Self> {
        let bytes = if metadata.is_symlink() {
            path.read_link().ok()?.as_os_str().as_bytes().to_vec()
        } else if metadata.is_file() {
            std::fs::read(path).ok()?
        } else {
            return None;
        };
        Some(Self {
            mode: Mode::of(metadata),
            bytes,
        })
    }

    fn write(&self, path: &Path) -> Result<()> {
        if self.mode == Mode::Symlink {
            return Ok(fs_err::os::unix::fs::symlink(
                OsStr::from_bytes(&self.bytes),
                path,
            )?);
        }
        std::io::Write::write_all(&mut fs_err::File::create_new(path)?, &self.bytes)?;
        if self.mode == Mode::Executable {
            grant(path, 0o100);
        }
        Ok(())
    }
}

fn is_git_folder(folder: &Path) -> bool {
    let has = |name: &str| folder.join(name).symlink_metadata().is_ok();
    has("HEAD") && (has("objects") || has("commondir"))
}

/// `path` is no folder. `git_folder` is the nearest one that holds it.
fn steers_git(path: &Path, metadata: &Metadata, git_folder: Option<&Path>) -> bool {
    if path
        .extension()
        .is_some_and(|end| end == SET_ASIDE || end == "sample")
    {
        return false;
    }
    // A file or a link of this name leads git to another folder.
    if path
        .file_name()
        .is_some_and(|name| name.eq_ignore_ascii_case(".git"))
    {
        return true;
    }
    let Some(inside) = git_folder.and_then(|folder| path.strip_prefix(folder).ok()) else {
        return false;
    };
    let top = inside.iter().next().unwrap_or_default();
    // Git writes through a link, wherever it leads.
    metadata.is_symlink()
        || STEERING_NAMES
            .iter()
            .any(|name| top.eq_ignore_ascii_case(name))
}

/// Whether a file holds only what `git init` writes, and an author.
fn is_plain_configuration(path: &Path, contents: Option<&Contents>) -> bool {
    let plain = pattern!(
        r"(?x) \A (
            \[core\]\n ( \t (repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks) \x20=\x20 \w+ \n )*
          | \[user\]\n ( \t (name|email) \x20=\x20 [^\\\p{Cc}]* \n )*
        )* \z"
    );
    let text = contents
        .filter(|entry| entry.mode == Mode::File)
        .and_then(|entry| str::from_utf8(&entry.bytes).ok());
    path.ends_with("config") && text.is_some_and(|text| plain.is_match(text))
}

fn undo(path: &Path, before: Option<&Contents>) -> Result<()> {
    let aside = path.with_added_extension(SET_ASIDE);
    grant(path.parent().unwrap_or(path), 0o700);
    if aside.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        cache::remove_folder(&aside)?;
    }
    fs_err::rename(path, aside)?;
    before.map_or(Ok(()), |contents| contents.write(path))
}

/// Gives the owner these rights. Where that fails, the command could not change the file either.
fn grant(path: &Path, rights: u32) {
    let Ok(metadata) = path.metadata() else {
        return;
    };
    let mode = metadata.permissions().mode();
    if mode & rights != rights {
        let _ = std::fs::set_permissions(path, Permissions::from_mode(mode | rights));
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    const START: &str = "git init -q . && git config alias.own status && echo true >.git/hooks/own";

    fn shell(folder: &Path, script: &str) -> String {
        let mut command = Command::new("sh");
        command
            .args(["-ec", script])
            .current_dir(folder)
            .env("GIT_CONFIG_GLOBAL", "/dev/null");
        let output = command.output().unwrap();
        assert!(
            output.status.success(),
            "{script}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    /// The paths that are undone after `script`, and the folder.
    fn after(start: &str, script: &str) -> (Vec<String>, tempfile::TempDir) {
        let folder = tempfile::tempdir().unwrap();
        shell(folder.path(), start);
        let settings = GitSettings::read(folder.path());
        shell(folder.path(), script);
        let undone = settings.restore().unwrap();
        assert_eq!(settings.restore().unwrap(), Vec::<PathBuf>::new());
        let inside = |path: &PathBuf| {
            path.strip_prefix(folder.path())
                .unwrap()
                .display()
                .to_string()
        };
        (undone.iter().map(inside).collect(), folder)
    }

    #[test]
    fn whatever_gives_git_a_command_is_set_aside() {
        let cases = [
            ("git config core.fsmonitor 'touch ran'", ".git/config"),
            ("git config include.path ../more", ".git/config"),
            (
                "echo 'touch ran' >.git/hooks/pre-commit; chmod 500 .git/hooks",
                ".git/hooks/pre-commit",
            ),
            ("chmod +x .git/hooks/own", ".git/hooks/own"),
            ("rm -r .git/hooks; ln -s .. .git/hooks", ".git/hooks"),
            (
                "echo ../other >.git/commondir; mkdir -p .git/commondir.untrusted/x",
                ".git/commondir",
            ),
            (
                "mkdir .git/logs; ln -s ../../notes .git/logs/HEAD",
                ".git/logs/HEAD",
            ),
            ("rm -r .git; echo 'gitdir: other' >.git", ".git"),
            (
                "git init -q a/b; git -C a/b config core.pager x; chmod 100 a",
                "a/b/.git/config",
            ),
            (
                "git init -q --bare store; git -C store config core.pager x",
                "store/config",
            ),
        ];
        for (script, path) in cases {
            assert_eq!(after(START, script).0, [path], "{script}");
        }
    }

    #[test]
    fn the_users_own_settings_come_back_and_the_commands_are_kept_beside_them() {
        let (_, folder) = after(
            START,
            "git config alias.own '!touch ran'; echo false >.git/hooks/own",
        );
        let shown = shell(
            folder.path(),
            "git config alias.own; cat .git/hooks/own .git/hooks/own.untrusted",
        );
        assert_eq!(shown, "status\ntrue\nfalse\n");
    }

    #[test]
    fn ordinary_work_with_git_stays() {
        let script = "git config user.name 'Zoë A'; git config user.email a@example.invalid; git init -q nested
            mkdir hooks; touch config hooks/a; ln -s config link; git add config hooks link; git commit -qm work
            git branch config";
        let (undone, folder) = after("git init -q .", script);
        assert_eq!(undone, Vec::<String>::new());
        assert_eq!(
            shell(folder.path(), "git log -1 --format=%an config --"),
            "Zoë A\n"
        );
    }
}
