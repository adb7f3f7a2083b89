//! A project's pytest configuration, and the plugins without which it does not start.

use toml::Value;

use super::project::{Project, at, entries, read_ini, read_toml, strings};
use super::{imports, pattern};
use crate::base::ini::Section;
use crate::config::requirement::Requirement;

pub struct Config(Section);

impl Config {
    /// Like pytest, reads only the first file that has a configuration.
    pub fn read(project: &Project) -> Self {
        let tree = project.tree;
        let first = |names: [&'static str; 2]| names.into_iter().find(|name| tree.contains(name));
        let ini = |path| read_ini(tree, path).section("pytest").cloned();
        let table = at(&project.pyproject, "tool.pytest")
            .map(|table| table.get("ini_options").unwrap_or(table));
        let section = first(["pytest.toml", ".pytest.toml"])
            .map(|path| flatten(read_toml(tree, path).get("pytest")))
            .or_else(|| {
                first(["pytest.ini", ".pytest.ini"]).map(|path| ini(path).unwrap_or_default())
            })
            .or_else(|| table.map(|table| flatten(Some(table))))
            .or_else(|| ini("tox.ini"))
            .or_else(|| project.setup_cfg.section("tool:pytest").cloned());
        Self(section.unwrap_or_default())
    }

    /// A setting, split as a shell would. The key is in lower case.
    pub fn words(&self, key: &str) -> Vec<String> {
        let value = self.0.get(key).map_or("", String::as_str);
        shlex::split(value).unwrap_or_else(|| value.split_whitespace().map(str::to_owned).collect())
    }

    /// The values that `addopts` gives to an option.
    pub fn option(&self, name: &str) -> Vec<String> {
        let words = self.words("addopts");
        let value = |(index, word): (usize, &String)| match word.strip_prefix(name)? {
            "" => words.get(index + 1).cloned(),
            rest if name.starts_with("--") => rest.strip_prefix('=').map(str::to_owned),
            rest => Some(rest.to_owned()),
        };
        words.iter().enumerate().filter_map(value).collect()
    }

    pub fn plugins(&self) -> Vec<Requirement> {
        let addopts = self.words("addopts");
        let is_used = |known: &str| {
            addopts
                .iter()
                .chain(self.0.keys())
                .any(|word| fits(known, word))
        };
        let implied = PLUGINS
            .iter()
            .filter(|(_, features)| features.split(' ').any(is_used))
            .map(|(name, _)| *name);
        // pytest imports the module of every warning class that a filter names.
        let filters = self.0.get("filterwarnings").map_or("", String::as_str);
        let classes = pattern!(r":(\w+)\.[\w.]*(?:Warning|Error)")
            .captures_iter(filters)
            .map(|found| found[1].to_owned());
        let modules = self.option("-p").into_iter().chain(classes);
        let loaded = modules.filter_map(|module| imports::distribution(module.split('.').next()?));
        let required = self
            .words("required_plugins")
            .into_iter()
            .filter_map(|line| Requirement::parse(&line));
        required
            .chain(implied.chain(loaded).map(Requirement::named))
            .collect()
    }
}

/// Whether `word` is the option or setting `known`, in which a `*` stands for any ending.
pub fn fits(known: &str, word: &str) -> bool {
    known
        .strip_suffix('*')
        .map_or(word.split('=').next() == Some(known), |prefix| {
            word.starts_with(prefix)
        })
}

/// Each plugin with its options and settings. A `*` stands for any ending.
pub const PLUGINS: &[(&str, &str)] = &[
    ("nbmake", "--nbmake*"),
    ("nbval", "--nbval*"),
    ("hypothesis", "--hypothesis-*"),
    ("pytest-asyncio", "--asyncio-* asyncio_*"),
    ("pytest-benchmark", "--benchmark-*"),
    ("pytest-black", "--black"),
    ("pytest-codspeed", "--codspeed*"),
    ("pytest-cov", "--cov --cov-* --no-cov*"),
    (
        "pytest-django",
        "--ds --reuse-db --create-db --nomigrations --no-migrations django_*",
    ),
    (
        "pytest-doctestplus",
        "--doctest-plus* --doctest-rst doctest_plus*",
    ),
    ("pytest-env", "env"),
    ("pytest-flake8", "--flake8"),
    ("pytest-flakes", "--flakes"),
    ("pytest-forked", "--forked"),
    ("pytest-html", "--html --self-contained-html"),
    ("pytest-instafail", "--instafail"),
    ("pytest-isort", "--isort"),
    ("pytest-memray", "--memray"),
    (
        "pytest-mock",
        "mock_use_standalone_module mock_traceback_monkeypatch",
    ),
    ("pytest-mpl", "--mpl*"),
    ("pytest-mypy", "--mypy"),
    (
        "pytest-mypy-plugins",
        "--mypy-ini-file --mypy-only-local-stub --mypy-pyproject-toml-file --mypy-same-process",
    ),
    ("pytest-pycodestyle", "--pycodestyle"),
    ("pytest-pydocstyle", "--pydocstyle"),
    ("pytest-pylint", "--pylint*"),
    ("pytest-random-order", "--random-order*"),
    ("pytest-randomly", "--randomly-*"),
    ("pytest-recording", "--record-mode --block-network"),
    ("pytest-rerunfailures", "--reruns* --only-rerun"),
    ("pytest-ruff", "--ruff*"),
    (
        "pytest-socket",
        "--disable-socket --allow-hosts --allow-unix-socket",
    ),
    ("pytest-sugar", "--force-sugar"),
    ("pytest-timeout", "--timeout* timeout timeout_*"),
    ("pytest-trio", "trio_mode"),
    (
        "pytest-xdist",
        "-n* --numprocesses --dist --maxprocesses --max-worker-restart",
    ),
    ("syrupy", "--snapshot-warn-unused --snapshot-details"),
    ("typeguard", "--typeguard-*"),
    ("xdoctest", "--xdoc*"),
];

/// A TOML table as the INI section that means the same.
fn flatten(table: Option<&Value>) -> Section {
    let text = |value: &Value| match value {
        Value::String(text) => text.clone(),
        other => shlex::try_join(strings(Some(other))).unwrap_or_default(),
    };
    entries(table)
        .map(|(key, value)| (key.to_lowercase(), text(value)))
        .collect()
}
