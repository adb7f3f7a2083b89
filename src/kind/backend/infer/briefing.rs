//! What the explorer is told about a service, so that it can guess requests that work.

use serde_json::{Value, json};

use super::{Repository, read_data};
use crate::base::text::{self, pattern};
use crate::config;
use crate::language::syntax::{self, words};

const MAX_FILE_BYTES: usize = 2 << 20;
const MAX_DOCUMENTS: usize = 10;
const MAX_TEXTS: usize = 300;
const MAX_FOUND_ACCOUNTS: usize = 3;

impl Repository {
    /// `requests` are a model's proposals, beside those of the user.
    pub fn briefing(&self, given: &config::Service, requests: &[String]) -> Value {
        let is_small = |path: &&str| {
            self.tree
                .bytes(path)
                .is_some_and(|bytes| bytes.len() <= MAX_FILE_BYTES)
        };
        let small_files = || self.tree.paths().filter(is_small);
        let documents = small_files()
            .filter(|path| describes_api(path))
            .filter_map(|path| read_data(&self.tree, path));

        let mut briefing = json!(self.declared);
        briefing["roots"] = json!(self.roots());
        briefing["definitions"] = json!(words::definitions(&self.code));
        briefing["documents"] = documents.take(MAX_DOCUMENTS).collect();
        briefing["texts"] = small_files()
            .filter(|path| may_show_requests(path))
            .take(MAX_TEXTS)
            .collect();
        briefing["requests"] = given.requests.iter().chain(requests).cloned().collect();
        briefing["accounts"] = json!(self.accounts(given));
        briefing
    }

    /// What the settings of Spring or Quarkus put before every path.
    fn roots(&self) -> Vec<String> {
        let settings = self
            .tree
            .paths()
            .filter(|path| pattern!(r"src/main/resources/application\.\w+$").is_match(path));
        let text = String::from_iter(settings.filter_map(|path| self.tree.text(path)));
        let root = pattern!(
            r#"(?m)^[^#\n]*(?:context-path|root-path|rest(?:easy)?\.path) *[:=] *["']?(/[\w/.-]+)"#
        );
        root.captures_iter(&text)
            .map(|found| found[1].trim_end_matches('/').to_owned())
            .collect()
    }

    /// Names with passwords: the user's, and those that the code creates.
    fn accounts(&self, given: &config::Service) -> Vec<(String, String)> {
        let source: String = self
            .code
            .files
            .iter()
            .map(|file| text::lossy(&file.bytes))
            .collect();
        let name_and_password = pattern!(concat!(
            r#"(?i)(?:user_?name|login|email)["']?\s*(?:=>|[:=])\s*["']([\w@.-]+)["']"#,
            r#".{0,80}?password["']?\s*(?:=>|[:=])\s*["']([^"'\s]+)["']"#
        ));
        let in_code = name_and_password
            .captures_iter(&source)
            .take(MAX_FOUND_ACCOUNTS)
            .map(|found| found.extract::<2>().1.into());
        let of_user = given
            .accounts
            .iter()
            .filter_map(|account| account.split_once(':'));
        of_user
            .chain(in_code)
            .map(|(name, password)| (name.to_owned(), password.to_owned()))
            .collect()
    }
}

fn describes_api(path: &str) -> bool {
    pattern!(r"(?i)(postman|openapi|swagger|(^|/)api(-?docs?|-?spec)?)[^/]*\.(json|ya?ml)$")
        .is_match(path)
}

fn may_show_requests(path: &str) -> bool {
    let is_manual_or_log = pattern!(
        r"(?i)\.(http|rest)$|(^|/)(readme|api|usage)[^/]*\.(md|rst|txt)$|^tests?/.*\.log$"
    );
    syntax::is_test(path) || is_manual_or_log.is_match(path)
}
