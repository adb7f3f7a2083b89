//! A user's command in a container. The workspace is copied in, and its changes are copied back.

use std::io::{IsTerminal as _, Read, Write};
use std::path::Path;

use anyhow::Result;
use bollard::container::LogOutput;
use bollard::models::ExecConfig;
use nix::sys::termios::{SetArg, Termios, cfmakeraw, tcgetattr, tcsetattr};

use super::container::Container;
use crate::base::fault::fail;
use crate::base::process::Ending;
use crate::base::size_limits::OWN_LIMITS;
use crate::base::tree::Tree;
use crate::base::{cache, text};
use crate::sandbox::{Job, WORKSPACE};
use crate::source;

const COPY_SECONDS: u32 = 600;

/// Leaves line editing and Ctrl-C to the container's terminal, until it is dropped.
struct RawMode(Termios);

pub fn run(container: &Container, workspace: &Path, words: &[String], job: &Job) -> Result<Ending> {
    let before = copy_in(container, workspace, job)?;
    let ending = execute(container, words, job)?;
    let send = format!("kill -9 -1 2>/dev/null; tar -c --hard-dereference -C {WORKSPACE} .");
    let after = source::unpack(&copy(container, &send, Vec::new())?, OWN_LIMITS)?;
    copy_back(&before, &after, workspace)?;
    Ok(ending)
}

/// Copies the workspace and the job's files into the container. Returns the workspace as it was
/// sent.
fn copy_in(container: &Container, workspace: &Path, job: &Job) -> Result<Tree> {
    let mut archive = tar::Builder::new(Vec::new());
    archive.follow_symlinks(false);
    archive.sparse(false);
    archive.append_dir_all(".", workspace)?;
    let archive = archive.into_inner()?;
    let sent = source::unpack(&archive, OWN_LIMITS)?;
    let size = archive.len();
    let receive = format!(
        "head -c {size} | tar -x -C {WORKSPACE} && chown -hR 65534:65534 {WORKSPACE} && chmod \
         1777 /tmp"
    );
    copy(container, &receive, archive)?;
    if !job.files.is_empty() {
        let files = job.files.to_tar()?;
        copy(
            container,
            &format!("head -c {} | tar -x -C / --no-same-owner", files.len()),
            files,
        )?;
    }
    Ok(sent)
}

/// Runs the command with the user's terminal attached.
fn execute(container: &Container, words: &[String], job: &Job) -> Result<Ending> {
    let raw_mode = job.pipes.is_none().then(RawMode::enter).flatten();
    let script = format!(
        "ulimit -d {}; {}",
        u64::from(job.megabytes) << 10,
        job.script
    );
    let shell = ["/bin/sh".into(), "-c".into(), script, "sh".into()];
    let is_serving = job.files.is_empty() && job.pipes.is_some();
    let mut variables = vec!["HOME=/tmp".to_owned()];
    variables.extend(is_serving.then(|| "TASKMINE_USER=65534".into()));
    let config = ExecConfig {
        cmd: Some([&shell[..], words].concat()),
        // A script with files or itself to keep from the command changes the user itself.
        user: (job.files.is_empty() && !is_serving).then(|| "65534:65534".into()),
        working_dir: Some(WORKSPACE.into()),
        env: Some(variables),
        tty: Some(raw_mode.is_some()),
        ..Default::default()
    };
    let (input, mut output): (Box<dyn Read + Send>, Box<dyn Write + Send>) = match &job.pipes {
        Some((input, output)) => (Box::new(input.try_clone()?), Box::new(output.try_clone()?)),
        None => (Box::new(std::io::stdin()), Box::new(std::io::stdout())),
    };
    let show = |part| {
        let _ = match part {
            LogOutput::StdErr { message } => std::io::stderr().write_all(&message),
            other => output
                .write_all(&other.into_bytes())
                .and_then(|()| output.flush()),
        };
    };
    container.exec(config, as_stream(input), show, job.seconds)
}

fn copy(container: &Container, script: &str, input: Vec<u8>) -> Result<Vec<u8>> {
    let captured =
        container.capture(&["/bin/sh", "-c", script], Vec::new(), input, COPY_SECONDS)?;
    if !captured.ending.is_success() {
        fail!(
            Machine,
            "the workspace cannot be copied: {}; make it smaller",
            text::last_lines(&captured.output, 1)
        );
    }
    Ok(captured.result)
}

fn copy_back(before: &Tree, after: &Tree, workspace: &Path) -> Result<()> {
    for path in before
        .paths()
        .filter(|path| before.entry(path) != after.entry(path))
    {
        fs_err::remove_file(workspace.join(path))?;
    }
    let changed = after.filter(|path| before.entry(path) != after.entry(path));
    for place in changed
        .paths()
        .map(|path| workspace.join(path))
        .filter(|place| place.is_dir())
    {
        cache::remove_folder(&place)?;
    }
    changed.write(workspace)
}

fn as_stream(mut input: Box<dyn Read + Send>) -> impl futures_util::Stream<Item = Vec<u8>> {
    let (sender, mut receiver) = tokio::sync::mpsc::channel(4);
    std::thread::spawn(move || {
        let mut block = [0; 16 << 10];
        while let Ok(length @ 1..) = input.read(&mut block)
            && sender.blocking_send(block[..length].to_vec()).is_ok()
        {}
    });
    futures_util::stream::poll_fn(move |context| receiver.poll_recv(context))
}

impl RawMode {
    fn enter() -> Option<Self> {
        let usual = tcgetattr(std::io::stdin())
            .ok()
            .filter(|_| std::io::stdout().is_terminal())?;
        let mut raw = usual.clone();
        cfmakeraw(&mut raw);
        tcsetattr(std::io::stdin(), SetArg::TCSANOW, &raw)
            .ok()
            .map(|()| Self(usual))
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        let _ = tcsetattr(std::io::stdin(), SetArg::TCSANOW, &self.0);
    }
}
