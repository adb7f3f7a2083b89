//! Requests to an index, with its credentials and with retries.

use std::io::Read as _;
use std::time::Duration;

use anyhow::Result;
use reqwest::blocking::{Client, Response};
use reqwest::header::{ACCEPT, RETRY_AFTER};
use url::Url;

use super::Index;
use crate::base::fault::{Blame, fail};
use crate::base::interrupt;
use crate::base::size_limits::Limits;

pub const LISTING: &str = "application/vnd.pypi.simple.v1+json, text/html;q=0.1";
pub const ANYTHING: &str = "*/*";

const ATTEMPTS: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(if cfg!(test) { 1 } else { 500 });
const LONGEST_PAUSE: Duration = Duration::from_secs(120);
const SILENCE: Duration = Duration::from_secs(60);

pub struct Download {
    /// Where the redirects ended.
    pub url: Url,
    pub bytes: Vec<u8>,
}

enum Attempt {
    Done(Option<Download>),
    Failed {
        cause: String,
        pause: Option<Duration>,
    },
}

impl Index {
    /// Returns `None` when there is nothing at `url`.
    pub(super) fn get(&self, url: &Url, accept: &str, limits: Limits) -> Result<Option<Download>> {
        if url.scheme() == "file" {
            let path = url.to_file_path().ok().map(|path| {
                if path.is_dir() {
                    path.join("index.html")
                } else {
                    path
                }
            });
            let read = |path| {
                Ok(Download {
                    url: url.clone(),
                    bytes: limits.read(fs_err::File::open(path)?)?,
                })
            };
            return path.filter(|path| path.is_file()).map(read).transpose();
        }
        let mut failures = 0;
        loop {
            let (cause, pause) = match self.attempt(url, accept, limits)? {
                Attempt::Done(download) => return Ok(download),
                Attempt::Failed { cause, pause } => {
                    (cause, pause.unwrap_or(FIRST_PAUSE * 2u32.pow(failures)))
                }
            };
            failures += 1;
            if failures == ATTEMPTS || pause > LONGEST_PAUSE {
                let url = self.shown(url);
                let cause = self.redact(&cause);
                fail!(
                    Machine,
                    "cannot download {url} ({cause}); \
                     check the network and your pip settings, then run again"
                );
            }
            interrupt::sleep(pause)?;
        }
    }

    /// A URL for a message, without its login and any signature in its query.
    pub(super) fn shown(&self, url: &Url) -> String {
        self.redact(&url[..url::Position::AfterPath])
    }

    fn attempt(&self, url: &Url, accept: &str, limits: Limits) -> Result<Attempt> {
        interrupt::check()?;
        let failed = |error: anyhow::Error| Attempt::Failed {
            cause: error.root_cause().to_string(),
            pause: None,
        };
        let mut response = match self
            .client()?
            .get(self.with_login(url))
            .header(ACCEPT, accept)
            .send()
        {
            Ok(response) => response,
            Err(error) => return Ok(failed(error.without_url().into())),
        };
        let status = response.status();
        match status.as_u16() {
            200 => {}
            404 | 410 => return Ok(Attempt::Done(None)),
            408 | 429 | 500.. => {
                return Ok(Attempt::Failed {
                    cause: status.to_string(),
                    pause: retry_after(&response),
                });
            }
            _ => fail!(
                Machine,
                "{} answered {status}; check the index and its login in your pip settings",
                self.shown(url)
            ),
        }
        let mut bytes = Vec::new();
        loop {
            interrupt::check()?;
            match response.by_ref().take(1 << 18).read_to_end(&mut bytes) {
                Ok(0) => {
                    return Ok(Attempt::Done(Some(Download {
                        url: response.url().clone(),
                        bytes,
                    })));
                }
                Ok(_) if bytes.len() as u64 > limits.max_bytes => return Err(limits.too_large()),
                Ok(_) => {}
                Err(error) => return Ok(failed(error.into())),
            }
        }
    }

    /// An index's login goes to that index's own host alone.
    fn with_login(&self, url: &Url) -> Url {
        let has_login = |url: &Url| !url.username().is_empty() || url.password().is_some();
        let index = self
            .urls()
            .find(|index| has_login(index) && !has_login(url) && index.origin() == url.origin());
        let joined = |index: &Url| {
            format!(
                "{}{}",
                &index[..url::Position::BeforePath],
                &url[url::Position::BeforePath..]
            )
        };
        index
            .and_then(|index| joined(index).parse().ok())
            .unwrap_or_else(|| url.clone())
    }

    fn client(&self) -> Result<&Client> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        let mut builder = Client::builder()
            .user_agent(concat!("taskmine/", env!("CARGO_PKG_VERSION")))
            .timeout(SILENCE);
        if let Some(path) = &self.certificates {
            let bundle = std::fs::read(path)
                .ok()
                .and_then(|pem| reqwest::Certificate::from_pem_bundle(&pem).ok());
            let unusable = format!(
                "{} holds no PEM certificates; correct PIP_CERT or `cert` in pip.conf",
                path.display()
            );
            let bundle = bundle
                .filter(|bundle| !bundle.is_empty())
                .ok_or_else(|| Blame::Machine.error(unusable))?;
            builder = builder.tls_certs_merge(bundle);
        }
        let client = builder.build()?;
        Ok(self.client.get_or_init(|| client))
    }
}

/// `Retry-After` holds seconds or a date.
fn retry_after(response: &Response) -> Option<Duration> {
    let value = response.headers().get(RETRY_AFTER)?.to_str().ok()?.trim();
    value.parse().map(Duration::from_secs).ok().or_else(|| {
        let then = jiff::fmt::rfc2822::DateTimeParser::new()
            .parse_timestamp(value)
            .ok()?;
        then.duration_since(jiff::Timestamp::now()).try_into().ok()
    })
}
