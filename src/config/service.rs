//! `[service]`: what is not to be inferred about a web service.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;

use super::Auto;
use crate::base::code_files;
use crate::base::fault::fail;
use crate::base::text::pattern;
use crate::config::names::{is_image_name, is_plain, is_variable, server_kind};

#[derive(Debug, Clone, Default, Deserialize)]
pub struct Service {
    pub language: Auto<String>,
    pub build: Auto<Vec<String>>,
    pub setup: Auto<Vec<String>>,
    pub start: Auto<String>,
    pub port: Auto<u16>,
    pub start_seconds: u32,
    pub variables: BTreeMap<String, String>,
    pub servers: Auto<Vec<String>>,
    pub install: bool,
    pub packages: Vec<String>,
    pub requests: Vec<String>,
    pub accounts: Vec<String>,
    pub base_images: Vec<String>,
}

impl Service {
    pub(super) fn check(&self) -> Result<()> {
        let is_request =
            |line: &String| pattern!(r"^(?i)(GET|POST|PUT|PATCH|DELETE) +/").is_match(line);
        let mut commands = self
            .build
            .given()
            .into_iter()
            .chain(self.setup.given())
            .flatten()
            .chain(self.start.given());
        let rules = [
            (
                self.language
                    .given()
                    .is_none_or(|language| code_files::is_language(language)),
                "language must be one of python, javascript, typescript, go, ruby, php, java, \
                 csharp and rust",
            ),
            (
                commands.all(|command| !command.trim().is_empty() && !command.contains('\0')),
                "build, setup and start must be commands",
            ),
            (
                self.port.given().is_none_or(|&port| port >= 1024),
                "port must be 1024 or above, since a service is not root",
            ),
            (
                (1..=3600).contains(&self.start_seconds),
                "start_seconds must be between 1 and 3600",
            ),
            (
                self.variables
                    .iter()
                    .all(|(name, value)| is_variable(name, value)),
                "variables must have plain names and one-line values",
            ),
            (
                self.servers.given().is_none_or(|servers| {
                    servers.iter().all(|server| server_kind(server).is_some())
                }),
                "servers must be of \"postgresql\", \"mysql\", \"redis\" and \"mongodb\"",
            ),
            (
                self.packages.iter().all(|package| is_plain(package)),
                "packages must be Debian's names, such as \"libpq-dev\"",
            ),
            (
                self.requests.iter().all(is_request),
                "requests must begin with a method and a path, such as \"GET /notes/1\"",
            ),
            (
                self.accounts.iter().all(|account| account.contains(':')),
                "accounts must have the form \"name:password\"",
            ),
            (
                self.base_images.iter().all(|image| is_image_name(image)),
                "base_images must be names of images",
            ),
        ];
        match rules.iter().find(|(holds, _)| !holds) {
            Some((_, rule)) => fail!(Usage, "[service] {rule}"),
            None => Ok(()),
        }
    }
}
