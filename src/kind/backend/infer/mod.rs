//! What a repository says about running its service. All of it is a guess, until a start has shown
//! it to work.

mod briefing;
mod commands;
mod containers;
pub mod folder;
mod readme;
mod settings;
mod starts;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::Value;

use self::containers::Containers;
use crate::base::code_files;
use crate::base::fault::fail;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::config;
use crate::environment::servers::Server;
use crate::environment::service::Service;
use crate::environment::toolchain::Pinned;
use crate::language::syntax::framework::Framework;
use crate::language::syntax::routes::Declared;
use crate::language::syntax::{Code, framework, routes};
use crate::language::{java, syntax};

/// A repository, read as a service.
pub struct Repository {
    pub tree: Tree,
    pub language: String,
    /// The files in the service's language.
    pub code: Code,
    pub frameworks: Vec<&'static Framework>,
    pub declared: Declared,
    containers: Containers,
}

impl Repository {
    /// Of several languages, the service is in the one that declares routes, or else the largest.
    pub fn read(tree: &Tree, given: &config::Service) -> Result<Self> {
        let mut sizes = BTreeMap::<&str, usize>::new();
        for (path, entry) in tree.iter().filter(|(path, _)| syntax::is_source(path)) {
            *sizes
                .entry(code_files::family_of(path).unwrap_or_default())
                .or_default() += entry.bytes.len();
        }
        if let Some(wanted) = given.language.given() {
            sizes.retain(|family, _| *family == code_files::family(wanted));
        }
        let projects = sizes
            .iter()
            .filter_map(|(&family, &size)| Some((Self::in_family(tree, family)?, family, size)));
        // A front end can be larger than its back end.
        let best = projects.max_by_key(|(project, family, size)| {
            (
                !project.declared.routes.is_empty(),
                *family != "javascript",
                *size,
            )
        });
        match best {
            Some((project, ..)) => Ok(project),
            None => fail!(
                Unsuitable,
                "it has no code in a language of services; see [service] language"
            ),
        }
    }

    /// Returns `None` if no file of that family of languages parses.
    fn in_family(tree: &Tree, family: &str) -> Option<Self> {
        let code = Code::read(&tree.filter(|path| code_files::family_of(path) == Some(family)));
        let typed_file = code
            .files
            .iter()
            .find(|file| file.syntax.name == "typescript");
        let language = typed_file.or(code.files.first())?.syntax.name.clone();
        let frameworks = framework::used(&code);
        let declared = routes::declared(&code, &frameworks);
        Some(Self {
            containers: Containers::read(tree),
            tree: tree.clone(),
            language,
            code,
            frameworks,
            declared,
        })
    }

    /// The service as far as it can be known without running it, and the commands that may start
    /// it.
    pub fn guess(
        &self,
        given: &config::Service,
        limits: config::Limits,
    ) -> Result<(Service, Vec<String>)> {
        let mut service = Service {
            language: self.language.clone(),
            frameworks: self
                .frameworks
                .iter()
                .map(|framework| framework.title.clone())
                .collect(),
            toolchain: Pinned::choose(&self.language, &self.least_version())?,
            packages: if given.packages.is_empty() {
                self.debian_packages()
            } else {
                given.packages.clone()
            },
            port: given.port.given().copied().unwrap_or_default(),
            build_seconds: limits.build_seconds,
            start_seconds: given.start_seconds,
            ..Service::default()
        };
        settings::apply(self, given, self.containers.can_be_composed(), &mut service);
        self.add_commands(given, &mut service);
        let starts = match given.start.given() {
            Some(start) => vec![start.clone()],
            None => starts::guess(self),
        };
        if starts.is_empty() {
            fail!(
                Unsuitable,
                "nothing in it says how to start a service; set [service] start"
            );
        }
        Ok((service, starts))
    }

    /// A guessed command may fail and is then left out, unless the language cannot do without its
    /// build.
    fn add_commands(&self, given: &config::Service, service: &mut Service) {
        let guessed_build = Vec::from_iter(commands::build(self));
        let guessed_setup = commands::setup(self, &service.servers);
        service.optional = guessed_setup.clone();
        if !["go", "rust", "java", "csharp"].contains(&self.language.as_str()) {
            service.optional.extend(guessed_build.clone());
        }
        let given_commands: Vec<_> = given
            .setup
            .given()
            .into_iter()
            .chain(given.build.given())
            .flatten()
            .collect();
        service
            .optional
            .retain(|command| !given_commands.contains(&command));

        service.build = settings::copies(&self.tree);
        service
            .build
            .extend(given.build.given().cloned().unwrap_or(guessed_build));
        service.setup = given.setup.given().cloned().unwrap_or(guessed_setup);
    }

    /// A project that locks no dependencies gets them from Debian.
    fn debian_packages(&self) -> Vec<String> {
        let mut packages = Vec::new();
        if !self.tree.contains("Gemfile.lock") && !self.tree.contains("composer.json") {
            let of_frameworks = self
                .frameworks
                .iter()
                .flat_map(|framework| framework.packages.clone());
            for package in of_frameworks.chain(self.unlocked_gems()) {
                add_name(&mut packages, &package);
            }
        }
        packages
    }

    /// Takes what the compose file says, which a first guess can leave out.
    pub fn compose(&self, given: &config::Service, service: &mut Service) {
        settings::apply(self, given, true, service);
    }

    /// The commands that usually start a service of its frameworks.
    fn framework_starts(&self) -> Vec<String> {
        self.frameworks
            .iter()
            .flat_map(|framework| framework.starts(&self.code))
            .collect()
    }

    /// The Python that its own image has.
    pub fn python(&self) -> Option<String> {
        let version_in = |image: &String| {
            Some(pattern!(r"python:(3\.(8|9|1[0-3]))\b").captures(image)?[1].to_owned())
        };
        self.containers.images.iter().find_map(version_in)
    }

    /// Debian's packages for the gems that it always needs. With no lock, no other versions are
    /// known to fit together.
    fn unlocked_gems(&self) -> Vec<String> {
        let manifests = self
            .tree
            .paths()
            .filter(|path| pattern!(r"^(Gemfile|[\w.-]+\.gemspec)$").is_match(path));
        let text: String = manifests
            .filter(|_| self.language == "ruby")
            .filter_map(|path| self.tree.text(path))
            .collect();
        let found = pattern!(
            r#"(?m)(?:^gem|^[^#\n]*\.add_(?:runtime_)?dependency)[ (]+['"]([\w-]+)['"](.*)"#
        );
        let always = found
            .captures_iter(&text)
            .filter(|gem| !pattern!("group|platform|require.*false").is_match(&gem[2]));
        let package = |name: String| match &*name {
            "puma" | "rails" | "rake" | "thin" | "unicorn" | "pry" => name,
            _ => format!("ruby-{}", name.trim_start_matches("ruby-")),
        };
        always
            .map(|gem| package(gem[1].to_lowercase().replace('_', "-")))
            .collect()
    }

    fn least_version(&self) -> String {
        if self.language == "java" {
            return java::least_version(&self.tree);
        }
        let projects = self.tree.paths().filter(|path| {
            *path == "go.mod" && self.language == "go"
                || path.ends_with(".csproj") && self.language == "csharp"
        });
        let text: String = projects.filter_map(|path| self.tree.text(path)).collect();
        let found =
            pattern!(r"(?m)(?:^go |<TargetFramework>net(?:coreapp)?)(\d+\.\d+)").captures(&text);
        found
            .map(|version| version[1].to_owned())
            .unwrap_or_default()
    }
}

impl Service {
    /// The server of that kind, which is added if it is new.
    pub(super) fn server(&mut self, new: Server) -> &mut Server {
        let place = self
            .servers
            .iter()
            .position(|server| server.kind == new.kind)
            .unwrap_or_else(|| {
                self.servers.push(new);
                self.servers.len() - 1
            });
        &mut self.servers[place]
    }
}

/// Adds a name that is plain and new.
pub(super) fn add_name(names: &mut Vec<String>, name: &str) {
    if crate::config::names::is_plain(name) && !names.iter().any(|known| known == name) {
        names.push(name.to_owned());
    }
}

fn read_data(tree: &Tree, path: &str) -> Option<Value> {
    // YAML allows keys that are numbers, as in the statuses of OpenAPI.
    let yaml = || {
        serde_json::to_value(serde_norway::from_str::<serde_norway::Value>(&tree.text(path)?).ok()?)
            .ok()
    };
    tree.json(path).or_else(yaml)
}
