//! What a repository says about running its service. All of it is a guess, until a start has shown it to work.

mod commands;
mod containers;
mod readme;
mod settings;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};

use self::containers::Containers;
use crate::base::code_files;
use crate::base::fault::fail;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::config;
use crate::environment::servers::Server;
use crate::environment::service::Service;
use crate::environment::toolchain::Pinned;
use crate::language::syntax;
use crate::language::syntax::framework::Framework;
use crate::language::syntax::routes::Declared;
use crate::language::syntax::{Code, framework, routes, words};

const MAX_DOCUMENT_BYTES: usize = 2 << 20;
const MAX_TEXTS: usize = 300;

/// A repository, read as a service.
pub struct Project {
    pub tree: Tree,
    pub language: String,
    /// The files of that language.
    pub code: Code,
    pub frameworks: Vec<&'static Framework>,
    pub declared: Declared,
    containers: Containers,
}

impl Project {
    pub fn read(tree: &Tree, given: &config::Service) -> Result<Self> {
        let family = code_files::family_of;
        let mut sizes = BTreeMap::<&str, usize>::new();
        for (path, entry) in tree.iter().filter(|(path, _)| syntax::is_source(path)) {
            *sizes.entry(family(path).unwrap_or_default()).or_default() += entry.bytes.len();
        }
        let wanted = given.language.given().map(|it| code_files::family(it));
        sizes.retain(|name, _| wanted.is_none_or(|it| it == *name));
        // A front end can be larger than its back end, and has no routes to serve.
        let read = |(name, size): (&str, usize)| {
            let code = Code::read(&tree.filter(|path| family(path) == Some(name)));
            let frameworks = framework::used(&code);
            let declared = routes::declared(&code, &frameworks);
            ((!declared.routes.is_empty(), name != "javascript", size), code, frameworks, declared)
        };
        let found = sizes.into_iter().map(read).filter(|it| !it.1.files.is_empty()).max_by_key(|it| it.0);
        let Some((_, code, frameworks, declared)) = found else {
            fail!(Unsuitable, "it has no code in a language of services; see [service] language");
        };
        let typed = code.files.iter().find(|it| it.syntax.name == "typescript");
        let language = typed.unwrap_or(&code.files[0]).syntax.name.clone();
        Ok(Self { containers: Containers::read(tree), tree: tree.clone(), language, code, frameworks, declared })
    }

    /// The service as far as it can be known without running it, and the commands that may start it.
    pub fn guess(&self, given: &config::Service, limits: config::Limits) -> Result<(Service, Vec<String>)> {
        let mut service = Service {
            language: self.language.clone(),
            frameworks: self.frameworks.iter().map(|it| it.title.clone()).collect(),
            toolchain: Pinned::choose(&self.language, &self.least_version())?,
            packages: given.packages.clone(),
            port: given.port.given().copied().unwrap_or_default(),
            build_seconds: limits.build_seconds,
            start_seconds: given.start_seconds,
            ..Service::default()
        };
        if given.packages.is_empty() && !["Gemfile.lock", "composer.json"].iter().any(|it| self.tree.contains(it)) {
            let usual = self.frameworks.iter().flat_map(|it| it.packages.clone());
            usual.chain(self.unlocked_gems()).for_each(|it| add_name(&mut service.packages, &it));
        }
        settings::apply(self, given, self.containers.can_be_composed(), &mut service);
        let (copies, compiling, migrations) =
            (settings::copies(&self.tree), commands::build(self), commands::setup(self, &service.servers));
        let is_compiled = pattern!("^(go|rust|java|csharp)$").is_match(&self.language);
        service.optional = [&migrations[..], if is_compiled { &[] } else { &compiling }].concat();
        service.build = [copies, given.build.given().cloned().unwrap_or(compiling)].concat();
        service.setup = given.setup.given().cloned().unwrap_or(migrations);
        service
            .optional
            .retain(|it| !given.setup.given().into_iter().chain(given.build.given()).any(|own| own.contains(it)));
        let starts = given.start.given().map_or_else(|| commands::starts(self), |start| vec![start.clone()]);
        if starts.is_empty() {
            fail!(Unsuitable, "nothing in it says how to start a service; set [service] start");
        }
        Ok((service, starts))
    }

    /// Takes what the compose file says, which a first guess can leave out.
    pub fn compose(&self, given: &config::Service, service: &mut Service) {
        settings::apply(self, given, true, service);
    }

    /// The Python that its own image has.
    pub fn python(&self) -> Option<String> {
        self.containers
            .images
            .iter()
            .find_map(|it| Some(pattern!(r"python:(3\.(8|9|1[0-3]))\b").captures(it)?[1].to_owned()))
    }

    /// What the explorer is told.
    pub fn briefing(&self, given: &config::Service, requests: &[String]) -> Value {
        let is_small = |path: &&str| self.tree.bytes(path).is_some_and(|it| it.len() <= MAX_DOCUMENT_BYTES);
        let is_document = |path: &&str| {
            pattern!(r"(?i)(postman|openapi|swagger|(^|/)api(-?docs?|-?spec)?)[^/]*\.(json|ya?ml)$").is_match(path)
        };
        let documents =
            self.tree.paths().filter(is_document).filter(is_small).filter_map(|path| read_data(&self.tree, path));
        let is_text = |path: &&str| {
            syntax::is_test(path)
                || pattern!(r"(?i)\.(http|rest)$|(^|/)(readme|api|usage)[^/]*\.(md|rst|txt)$|^tests?/.*\.log$")
                    .is_match(path)
        };
        let source: String = self.code.files.iter().map(|file| crate::base::text::lossy(&file.bytes)).collect();
        let pairs = pattern!(
            r#"(?i)(?:user_?name|login|email)["']?\s*(?:=>|[:=])\s*["']([\w@.-]+)["'].{0,80}?password["']?\s*(?:=>|[:=])\s*["']([^"'\s]+)["']"#
        );
        let accounts = pairs.captures_iter(&source).take(3).map(|it| [it[1].to_owned(), it[2].to_owned()]);
        let accounts: Vec<_> = given
            .accounts
            .iter()
            .filter_map(|it| it.split_once(':'))
            .map(|(a, b)| [a.into(), b.into()])
            .chain(accounts)
            .collect();
        let mut briefing = json!(self.declared);
        briefing["definitions"] = json!(words::definitions(&self.code));
        briefing["documents"] = documents.take(10).collect();
        briefing["texts"] = self.tree.paths().filter(is_text).filter(is_small).take(MAX_TEXTS).collect();
        briefing["requests"] = given.requests.iter().chain(requests).cloned().collect();
        briefing["accounts"] = json!(accounts);
        briefing
    }

    /// Debian's packages for the gems that it always needs. With no lock, no other versions are known to fit together.
    fn unlocked_gems(&self) -> Vec<String> {
        let manifests = self.tree.paths().filter(|it| pattern!(r"^(Gemfile|[\w.-]+\.gemspec)$").is_match(it));
        let text: String = manifests.filter(|_| self.language == "ruby").filter_map(|it| self.tree.text(it)).collect();
        let found = pattern!(r#"(?m)(?:^gem|^[^#\n]*\.add_(?:runtime_)?dependency)[ (]+['"]([\w-]+)['"](.*)"#);
        let always =
            found.captures_iter(&text).filter(|it| !pattern!("group|platform|require.*false").is_match(&it[2]));
        let package = |name: String| match &*name {
            "puma" | "rails" | "rake" | "thin" | "unicorn" | "pry" => name,
            _ => format!("ruby-{}", name.trim_start_matches("ruby-")),
        };
        always.map(|it| package(it[1].to_lowercase().replace('_', "-"))).collect()
    }

    fn least_version(&self) -> String {
        let projects = self.tree.paths().filter(|it| {
            *it == "go.mod" && self.language == "go" || it.ends_with(".csproj") && self.language == "csharp"
        });
        let text: String = projects.filter_map(|it| self.tree.text(it)).collect();
        let found = pattern!(r"(?m)(?:^go |<TargetFramework>net(?:coreapp)?)(\d+\.\d+)").captures(&text);
        found.map(|it| it[1].to_owned()).unwrap_or_default()
    }
}

impl Service {
    /// The server of that kind, which is added if it is new.
    pub(super) fn server(&mut self, new: Server) -> &mut Server {
        let place = self.servers.iter().position(|it| it.kind == new.kind).unwrap_or_else(|| {
            self.servers.push(new);
            self.servers.len() - 1
        });
        &mut self.servers[place]
    }
}

/// Adds a name that is plain and new.
pub(super) fn add_name(names: &mut Vec<String>, name: &str) {
    if crate::config::names::is_plain(name) && !names.iter().any(|it| it == name) {
        names.push(name.to_owned());
    }
}

fn read_data(tree: &Tree, path: &str) -> Option<Value> {
    // YAML allows keys that are numbers, as in the statuses of OpenAPI.
    let yaml = || serde_json::to_value(serde_norway::from_str::<serde_norway::Value>(&tree.text(path)?).ok()?).ok();
    tree.json(path).or_else(yaml)
}
