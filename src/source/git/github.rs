//! What is special about fetching from GitHub: it limits those who do not log in.

use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;

use crate::source::spec::GITHUB;

/// A client of GitHub. It has no `Debug`, since it holds a token.
pub struct GitHub {
    /// How its repositories' URLs begin.
    pub address: String,
    pub token: Option<String>,
}

impl GitHub {
    pub fn from_environment() -> Self {
        let token = std::env::var("GITHUB_TOKEN")
            .ok()
            .map(|token| token.trim().to_owned());
        let api = std::env::var("GITHUB_API_URL").unwrap_or_default();
        Self {
            address: GITHUB.to_owned(),
            token: token.filter(|token| !token.is_empty() && is_public(&api)),
        }
    }

    /// A public repository never asks for a login, so the token has to go with the first request.
    /// A URL with a login of its own begins differently, and gets none.
    pub fn header_for(&self, url: &str) -> Option<String> {
        let token = self
            .token
            .as_ref()
            .filter(|_| url.starts_with(&self.address))?;
        Some(format!(
            "Authorization: Basic {}",
            STANDARD.encode(format!("x-access-token:{token}"))
        ))
    }

    /// Whether a refusal was the limit. Git gets the same 401 for a repository that is missing or
    /// private, but only then is its web page missing too.
    pub fn has_limited(&self, url: &str) -> bool {
        if !url.starts_with(&self.address) {
            return false;
        }
        let client = reqwest::blocking::Client::builder()
            .timeout(Duration::from_secs(30))
            .user_agent("taskmine")
            .build();
        let page =
            client.and_then(|client| client.head(url.strip_suffix(".git").unwrap_or(url)).send());
        page.is_ok_and(|page| matches!(page.status().as_u16(), 200 | 429))
    }
}

/// The token is for the server whose API the environment names, which may be a company's own.
fn is_public(api: &str) -> bool {
    crate::base::text::pattern!(r"(?i)^((https://)?(api\.)?github\.com/?)?$").is_match(api.trim())
}

#[test]
fn the_token_of_another_server_is_not_for_github() {
    assert!(
        ["", "github.com", "https://api.github.com/"]
            .into_iter()
            .all(is_public)
    );
    assert!(
        ![
            "https://git.example.org/api/v3",
            "https://api.github.com.example.org"
        ]
        .into_iter()
        .any(is_public)
    );
}
