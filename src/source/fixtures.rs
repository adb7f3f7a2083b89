//! Folders, repositories and servers for the tests of this module.

use std::io::{BufRead as _, BufReader, Read as _, Write as _};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::{Index, Snapshot, Spec};
use crate::base::cache::Cache;
use crate::base::fault::Blame;
use crate::base::size_limits::Limits;
use crate::base::tree::Tree;

pub const LIMITS: Limits = Limits {
    max_bytes: 1 << 20,
    max_files: 100,
};

pub struct Playground {
    pub cache: Cache,
    folder: tempfile::TempDir,
}

pub struct Request {
    pub path: String,
    pub headers: String,
    pub body: Vec<u8>,
}

/// A status with any header lines after it, and a body.
pub type Reply = (String, Vec<u8>);

impl Playground {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self {
            cache: Cache::at(&folder.path().join("cache")).unwrap(),
            folder,
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn text(&self, name: &str) -> String {
        self.path(name).display().to_string()
    }

    pub fn write(&self, folder: &str, files: &[(&str, &str)]) {
        Tree::of(files).write(&self.path(folder)).unwrap();
    }

    pub fn fetch(&self, source: &str) -> Result<Snapshot> {
        super::fetch(
            &Spec::parse(source)?,
            &self.cache,
            &Index::at(&self.text("index")),
            LIMITS,
        )
    }

    pub fn git(&self, folder: &str, arguments: &[&str]) -> String {
        let mut git = Command::new("git");
        git.current_dir(self.path(folder)).args([
            "-c",
            "user.name=Test",
            "-c",
            "user.email=test@example.org",
        ]);
        git.env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_COMMITTER_DATE", "2023-05-06T12:00:00Z");
        let output = git.args(arguments).output().unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    /// Commits new files to the repository in `folder`, which is made if need be, and gives the
    /// commit's id.
    pub fn commit(&self, folder: &str, files: &[(&str, &str)]) -> String {
        self.write(folder, files);
        self.git(folder, &["init", "--initial-branch=main"]);
        for (path, _) in files.iter() {
            self.git(folder, &["add", "--force", path]);
        }
        self.git(folder, &["commit", "--message=Change"]);
        self.git(folder, &["rev-parse", "HEAD"])
    }
}

pub fn blame<T>(result: Result<T>) -> Blame {
    Blame::of(&result.err().expect("an error"))
}

/// Answers HTTP requests on the loopback address until the tests end, and gives the host and port.
pub fn serve(mut answer: impl FnMut(&Request) -> Reply + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let (status, body) = answer(&read_request(&mut BufReader::new(&stream)));
            let head = format!(
                "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
                body.len()
            );
            // A client may hang up as soon as it has seen the status.
            let _ = stream.write_all(&[head.as_bytes(), &body].concat());
        }
    });
    address
}

fn read_request(stream: &mut BufReader<&std::net::TcpStream>) -> Request {
    let mut headers = String::new();
    while stream.read_line(&mut headers).unwrap() > 2 {}
    let lower = headers.to_lowercase();
    let mut body = Vec::new();
    if let Some(length) = lower
        .lines()
        .find_map(|line| line.strip_prefix("content-length: "))
    {
        stream
            .take(length.parse().unwrap())
            .read_to_end(&mut body)
            .unwrap();
    }
    Request {
        path: headers.split(' ').nth(1).unwrap_or_default().to_owned(),
        headers,
        body,
    }
}
