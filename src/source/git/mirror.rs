//! Keeps a bare copy of a remote repository in the cache, and brings it up to date.

use std::cell::Cell;
use std::io::{Read as _, Seek as _};
use std::process::{Command, Stdio};
use std::sync::Once;
use std::time::{Duration, Instant};

use anyhow::Result;
use git2::ErrorClass::{Object, Odb, Reference, Zlib};
use git2::{Cred, ErrorCode, Oid, Repository};

use super::github::GitHub;
use crate::base::cache::Cache;
use crate::base::digest::Digest;
use crate::base::fault::{Blame, fail};
use crate::base::size_limits::Limits;
use crate::base::text::pattern;
use crate::base::{interrupt, text};
use crate::source::spec::without_credentials;

pub const DEFAULT_BRANCH: &str = "refs/remotes/origin/HEAD";

const REFSPECS: [&str; 3] = [
    "+refs/heads/*:refs/heads/*",
    "+refs/tags/*:refs/tags/*",
    "+HEAD:refs/remotes/origin/HEAD",
];
/// How many times larger than the limit on a source's files its history may be.
const HISTORY_FACTOR: u64 = 20;
const SILENCE_MILLISECONDS: i32 = 120_000;
const PROGRAM_TIMEOUT: Duration = Duration::from_secs(30 * 60);
/// How long a server that limits fetches is waited for, before each further try.
const PAUSE_SECONDS: [u64; 3] = if cfg!(test) { [0; 3] } else { [10, 30, 90] };

/// Why a fetch failed, in the words of git or its library. Nothing if it worked.
type Cause = Option<String>;

pub struct Mirror<'a> {
    url: &'a str,
    repository: Repository,
    limits: Limits,
    pub(super) github: GitHub,
    /// Held while this process may fetch.
    _lock: std::fs::File,
}

impl<'a> Mirror<'a> {
    pub fn open(url: &'a str, cache: &Cache, limits: Limits, is_anew: bool) -> Result<Self> {
        let lease = cache.lease(
            "git",
            &Digest::default().with(without_credentials(url)).hex(),
        )?;
        let folder = lease.folder.clone();
        cache.keep(lease);
        let lock = fs_err::File::create(folder.with_added_extension("seal"))?.into_file();
        lock.lock()?;
        // Whoever left a lock of git's own was killed.
        let files = walkdir::WalkDir::new(&folder)
            .into_iter()
            .flatten()
            .map(walkdir::DirEntry::into_path);
        for stale_lock in files.filter(|file| file.extension() == Some("lock".as_ref())) {
            fs_err::remove_file(stale_lock)?;
        }
        let repository = match Repository::open_bare(&folder).ok().filter(|_| !is_anew) {
            Some(repository) => repository,
            None => {
                cache.discard(&folder)?;
                Repository::init_bare(&folder)?
            }
        };
        Ok(Self {
            url,
            repository,
            limits,
            github: GitHub::from_environment(),
            _lock: lock,
        })
    }

    /// The repository, after fetching unless `revision` is a tag or a full commit id that an
    /// earlier fetch brought.
    pub fn holding(self, revision: Option<&str>) -> Result<Repository> {
        let id = revision
            .filter(|name| name.len() == 40 && name.bytes().all(|byte| byte.is_ascii_hexdigit()));
        let pinned = id
            .map(str::to_owned)
            .or_else(|| Some(format!("refs/tags/{}", revision?)));
        let is_here = || {
            pinned
                .as_ref()
                .is_some_and(|name| resolve(&self.repository, name).is_some())
        };
        if !is_here() {
            self.fetch(&REFSPECS)?;
        }
        if let Some(id) = id.filter(|_| !is_here()) {
            // Some servers hand out a commit that is on no branch. Where they refuse, it is
            // reported as unknown.
            let _ = self.fetch(&[&format!("+{id}:refs/commits/{id}")]);
            interrupt::check()?;
        }
        Ok(self.repository)
    }

    fn fetch(&self, refspecs: &[&str]) -> Result<()> {
        let mut pauses = PAUSE_SECONDS.into_iter();
        while let Some(cause) = self.try_fetching(refspecs)? {
            let cause =
                without_credentials(&cause.split_whitespace().collect::<Vec<_>>().join(" "));
            let is_limited =
                is_throttled(&cause) || (is_refusal(&cause) && self.github.has_limited(self.url));
            if !is_limited {
                return Err(self.failure(&cause));
            }
            let Some(seconds) = pauses.next() else {
                let url = without_credentials(self.url);
                fail!(
                    Machine,
                    "the server of {url} limits how much is fetched ({cause}); \
                     run again later, or log in: for GitHub, set GITHUB_TOKEN"
                );
            };
            interrupt::sleep(Duration::from_secs(seconds))?;
        }
        Ok(())
    }

    fn try_fetching(&self, refspecs: &[&str]) -> Result<Cause> {
        let remote = match self.repository.remote_anonymous(self.url) {
            Ok(remote) => remote,
            Err(error) => return Ok(Some(error.message().to_owned())),
        };
        // This URL has the user's `insteadOf` rules applied.
        let url = remote.url().unwrap_or_default().to_owned();
        if !["https://", "http://", "git://"]
            .iter()
            .any(|scheme| url.starts_with(scheme))
        {
            return self.fetch_with_program(refspecs);
        }
        let Some(cause) = self.fetch_with_library(remote, &url, refspecs)? else {
            return Ok(None);
        };
        // A login in the URL has had its try, and would show among the program's arguments.
        let may_know_a_login = is_refusal(&cause) && without_credentials(self.url) == self.url;
        if (may_know_a_login || is_distrust(&cause)) && crate::base::process::find("git").is_some()
        {
            return self.fetch_with_program(refspecs);
        }
        Ok(Some(cause))
    }

    fn fetch_with_library(
        &self,
        mut remote: git2::Remote,
        url: &str,
        refspecs: &[&str],
    ) -> Result<Cause> {
        limit_silence();
        let asked = Cell::new(false);
        let too_large = Cell::new(false);
        let mut callbacks = git2::RemoteCallbacks::new();
        callbacks.credentials(|url, user, _| {
            // libgit2 asks again for as long as it gets an answer.
            if asked.replace(true) {
                return Err(git2::Error::from_str("authentication failed"));
            }
            Cred::credential_helper(&self.repository.config()?, url, user).map_err(|_| {
                git2::Error::from_str("authentication failed: no credential helper has a password")
            })
        });
        callbacks.transfer_progress(|progress| {
            too_large.set(
                progress.received_bytes() as u64
                    > self.limits.max_bytes.saturating_mul(HISTORY_FACTOR),
            );
            !too_large.get() && !interrupt::raised()
        });
        let mut proxy = git2::ProxyOptions::new();
        proxy.auto();
        let mut options = git2::FetchOptions::new();
        options
            .remote_callbacks(callbacks)
            .proxy_options(proxy)
            .prune(git2::FetchPrune::On)
            .update_fetchhead(false);
        if let Some(header) = self.github.header_for(url) {
            // The header would follow a redirect to another host.
            options
                .custom_headers(&[&header])
                .follow_redirects(git2::RemoteRedirect::None);
        }
        // The default log message would store the URL.
        let outcome = remote.fetch(refspecs, Some(&mut options), Some("fetch"));
        interrupt::check()?;
        match outcome {
            Ok(()) => Ok(None),
            Err(_) if too_large.get() => Err(self.limits.too_large()),
            Err(error) if error.code() == ErrorCode::Certificate => {
                Ok(Some("its certificate is not trusted".into()))
            }
            Err(error) if matches!(error.class(), Odb | Object | Zlib | Reference) => {
                Err(error.into())
            }
            Err(error) => Ok(Some(error.message().to_owned())),
        }
    }

    /// Only the `git` program knows the user's ssh keys, `.netrc`, and settings such as
    /// `http.extraHeader`.
    fn fetch_with_program(&self, refspecs: &[&str]) -> Result<Cause> {
        let mut log = tempfile::tempfile_in(self.repository.path())?;
        let mut git = Command::new("git");
        git.arg("--git-dir").arg(self.repository.path()).args([
            "-c",
            "gc.auto=0",
            "-c",
            "maintenance.auto=false",
        ]);
        git.args([
            "fetch",
            "--quiet",
            "--prune",
            "--no-write-fetch-head",
            "--",
            self.url,
        ])
        .args(refspecs);
        // A prompt would hang a run that nobody watches.
        git.envs([
            ("GIT_TERMINAL_PROMPT", "0"),
            ("SSH_ASKPASS_REQUIRE", "force"),
            ("SSH_ASKPASS", "false"),
        ]);
        git.env("LC_ALL", "C")
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(log.try_clone()?);
        let mut child = match git.spawn() {
            Ok(child) => child,
            Err(error) => fail!(
                Machine,
                "cannot run git, which ssh sources need ({error}); install git"
            ),
        };
        let started = Instant::now();
        while child.try_wait()?.is_none() {
            if interrupt::raised() || started.elapsed() > PROGRAM_TIMEOUT {
                child.kill()?;
                child.wait()?;
                interrupt::check()?;
                return Ok(Some("timed out".into()));
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        interrupt::check()?;
        let mut said = Vec::new();
        log.rewind()?;
        log.take(2000).read_to_end(&mut said)?;
        let said = text::lossy(&said);
        if said.contains("couldn't find remote ref HEAD") {
            return self.fetch_with_program(&REFSPECS[..2]);
        }
        Ok((!child.wait()?.success()).then_some(said))
    }

    fn failure(&self, cause: &str) -> anyhow::Error {
        let url = without_credentials(self.url);
        if is_distrust(cause) {
            let step = "set SSL_CERT_FILE or git's http.sslCAInfo to your CA bundle";
            return Blame::Machine
                .error(format!("the certificate of {url} is not trusted; {step}"));
        }
        if is_refusal(cause) {
            let step = "check the address, and that `git ls-remote` reads it without a prompt";
            return Blame::Broken.error(format!("{url} is missing or private ({cause}); {step}"));
        }
        Blame::Machine.error(format!(
            "cannot fetch {url} ({cause}); check the network and run again"
        ))
    }
}

/// Hosts answer alike for a repository that is missing and one that is private.
fn is_refusal(cause: &str) -> bool {
    let refusal = pattern!(concat!(
        r"(?i)authentication|could not read (username|password)|permission denied|not found",
        r"|not appear to be a git repository|is this a git repository|(code|error): 40[134]|content-type"
    ));
    refusal.is_match(cause)
}

fn is_throttled(cause: &str) -> bool {
    pattern!(r"(?i)(code:|error:|HTTP) 429|too many requests|rate limit|temporarily limiting")
        .is_match(cause)
}

fn is_distrust(cause: &str) -> bool {
    pattern!(r"(?i)certificate (is not trusted|problem|verif)").is_match(cause)
}

pub fn resolve(repository: &Repository, revision: &str) -> Option<Oid> {
    let find = |name: &str| {
        Some(
            repository
                .revparse_single(name)
                .ok()?
                .peel_to_commit()
                .ok()?
                .id(),
        )
    };
    find(revision).or_else(|| find(&format!("refs/remotes/origin/{revision}")))
}

/// By default libgit2 waits for ever on a server that has gone silent.
fn limit_silence() {
    static ONCE: Once = Once::new();
    // SAFETY: this sets one integer that only fetches read, and every fetch first waits here for
    // that write.
    ONCE.call_once(|| {
        drop(unsafe { git2::opts::set_server_timeout_in_milliseconds(SILENCE_MILLISECONDS) })
    });
}
