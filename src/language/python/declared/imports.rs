//! What Python files use: modules, and the marks and fixtures of pytest plugins.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use tree_sitter::Node;

use super::layout::{is_in_test_folder, split};
use super::syntax::{children, descendants, field, text};
use super::{pattern, syntax};
use crate::base::tree::Tree;
use crate::config::requirement::normalise;

#[derive(Debug, Default)]
pub struct Usage {
    /// Top-level modules without which a file does not load.
    required: BTreeSet<String>,
    /// The imported modules, with those that are imported in a function, under a condition or by
    /// `importorskip`.
    imported_anywhere: BTreeSet<String>,
    /// The marks, as `@name`, and the fixtures that no file defines. A plugin must offer them.
    plugin_features: BTreeSet<String>,
}

impl Usage {
    pub fn of(tree: &Tree, paths: &[&str]) -> Self {
        let mut usage = Self::default();
        let mut defined = BTreeSet::new();
        for source in paths.iter().filter_map(|path| tree.text(path)) {
            usage.scan(&source, &mut defined);
        }
        usage
            .plugin_features
            .retain(|feature| !defined.contains(feature));
        for module in local_modules(tree) {
            usage.required.remove(module);
            usage.imported_anywhere.remove(module);
        }
        usage
    }

    /// Whether some file does not load without a distribution.
    pub fn needs(&self, name: &str) -> bool {
        self.required.iter().any(|module| provides(name, module))
    }

    pub fn imports(&self, name: &str) -> bool {
        self.imported_anywhere
            .iter()
            .any(|module| provides(name, module))
    }

    /// The well-known distributions that the files seem to need.
    pub fn guesses(&self) -> BTreeSet<&'static str> {
        let plugins = PLUGINS.iter().filter(|(_, plugin_features)| {
            plugin_features
                .split(' ')
                .any(|feature| self.plugin_features.contains(feature))
        });
        self.required
            .iter()
            .filter_map(|module| distribution(module))
            .chain(plugins.map(|(name, _)| *name))
            .collect()
    }

    fn scan(&mut self, source: &str, defined: &mut BTreeSet<String>) {
        let Some(tree) = syntax::parse(source) else {
            return;
        };
        for statement in children(tree.root_node()) {
            self.required.extend(imported(statement, source));
            // The file may skip here, so it loads without what it imports later.
            let is_definition = statement.kind().ends_with("definition");
            if !is_definition
                && pattern!(r"importorskip|allow_module_level").is_match(text(statement, source))
            {
                break;
            }
        }
        for node in descendants(tree.root_node()) {
            self.imported_anywhere.extend(imported(node, source));
            if node.kind() == "function_definition" {
                defined.insert(field(node, "name", source).to_owned());
                self.plugin_features
                    .extend(requested_fixtures(node, source));
            }
        }
        for found in pattern!(r#"importorskip\(\s*["'](\w+)"#).captures_iter(source) {
            self.imported_anywhere.insert(found[1].to_owned());
        }
        for found in pattern!(r"\bmark\.(\w+)").captures_iter(source) {
            self.plugin_features.insert(format!("@{}", &found[1]));
        }
    }
}

/// The distribution behind a well-known module. Any other name could belong to anybody on the
/// index.
pub fn distribution(module: &str) -> Option<&'static str> {
    static KNOWN: LazyLock<BTreeMap<String, &str>> = LazyLock::new(|| {
        let renamed = RENAMED
            .split_whitespace()
            .filter_map(|pair| pair.split_once('='));
        let pairs = SAME_NAME
            .split_whitespace()
            .map(|name| (name, name))
            .chain(renamed);
        pairs
            .map(|(module, name)| (module.replace('-', "_"), name))
            .collect()
    });
    KNOWN.get(module).copied()
}

/// Well-known distributions whose module has their own name.
const SAME_NAME: &str = "
    aiofiles aiohttp aioresponses aiosqlite anyio appdirs arrow asgiref astroid asttokens async-timeout asynctest attrs
    babel bcrypt betamax bleach blinker boto3 botocore bottle brotli cachetools cattrs cbor2 celery certifi cffi chardet
    charset-normalizer cheroot click cloudpickle colorama coverage cryptography dask ddt decorator deepdiff defusedxml
    dill dirty-equals dj-database-url django docopt docutils executing faker fakeredis falcon fastapi filelock flaky
    flask flexmock freezegun fsspec gevent greenlet h11 h2 h5py html5lib httpcore httpretty httpx hypothesis idna
    importlib-metadata importlib-resources inline-snapshot isodate itsdangerous jinja2 jmespath joblib jsonpickle
    jsonschema loguru lxml mako markdown markupsafe marshmallow matplotlib mock mongomock more-itertools moto mpmath
    msgpack mypy-extensions nest-asyncio networkx nose numpy openpyxl orjson outcome packaging pandas parameterized
    pendulum pexpect platformdirs pluggy polars pretend prompt-toolkit psutil pyarrow pydantic pydantic-settings
    pyfakefs pygments pymongo pyparsing pyrsistent pytest-aiohttp pytest-asyncio pytest-bdd pytest-benchmark
    pytest-cases pytest-check pytest-codspeed pytest-cov pytest-django pytest-httpbin pytest-httpserver pytest-httpx
    pytest-lazy-fixtures pytest-mock pytest-regressions pytest-subtests pytest-timeout pytest-trio pytest-unordered pytz
    redis regex requests requests-mock requests-toolbelt responses respx rich scipy semver setuptools shapely simplejson
    six sniffio sortedcontainers sphinx sqlalchemy starlette structlog sure sybil sympy syrupy tabulate tenacity
    termcolor testfixtures testpath testscenarios testtools time-machine toml tomli tomli-w tomlkit toolz tornado tqdm
    trio trustme twisted typeguard typer typing-extensions tzdata tzlocal ujson urllib3 uvicorn uvloop wcwidth webob
    websockets webtest werkzeug wrapt xarray xmltodict yarl zstandard";

/// Well-known distributions whose module has another name, as `module=distribution`.
const RENAMED: &str = "
    Crypto=pycryptodome Cython=cython IPython=ipython OpenSSL=pyopenssl PIL=pillow attr=attrs bs4=beautifulsoup4
    bson=pymongo cv2=opencv-python-headless dateutil=python-dateutil dns=dnspython dotenv=python-dotenv
    factory=factory-boy git=gitpython hamcrest=pyhamcrest jwt=pyjwt markdown_it=markdown-it-py model_bakery=model-bakery
    nacl=pynacl pkg_resources=setuptools psycopg2=psycopg2-binary pytest_lazyfixture=pytest-lazy-fixture
    rest_framework=djangorestframework ruamel=ruamel-yaml serial=pyserial skimage=scikit-image sklearn=scikit-learn
    slugify=python-slugify socks=pysocks vcr=vcrpy xdist=pytest-xdist yaml=pyyaml zmq=pyzmq";

/// Each plugin with its marks and fixtures.
pub const PLUGINS: &[(&str, &str)] = &[
    ("anyio", "@anyio"),
    ("pyfakefs", "fs"),
    ("pytest-aiohttp", "aiohttp_client aiohttp_server"),
    ("pytest-asyncio", "@asyncio unused_tcp_port"),
    ("pytest-benchmark", "benchmark"),
    ("pytest-console-scripts", "script_runner"),
    ("pytest-datadir", "shared_datadir"),
    ("pytest-django", "@django_db"),
    ("pytest-freezer", "@freeze_time freezer"),
    ("pytest-httpbin", "httpbin httpbin_secure"),
    ("pytest-httpserver", "httpserver"),
    ("pytest-httpx", "httpx_mock"),
    (
        "pytest-mock",
        "mocker class_mocker module_mocker session_mocker",
    ),
    (
        "pytest-regressions",
        "data_regression file_regression num_regression",
    ),
    ("pytest-subprocess", "fake_process"),
    ("pytest-subtests", "subtests"),
    ("pytest-timeout", "@timeout"),
    ("pytest-trio", "@trio"),
    ("requests-mock", "requests_mock"),
    ("respx", "respx_mock"),
    ("syrupy", "snapshot"),
    ("time-machine", "time_machine"),
];

/// Whether the distribution `name` holds `module`. It is looser than [`distribution`], and is only
/// for names that the project has declared itself.
pub fn provides(name: &str, module: &str) -> bool {
    let plain = normalise(module);
    let is_like = |prefix: &&str| name.strip_prefix(prefix) == Some(&plain);
    ["", "py", "python-", "django-"].iter().any(is_like) || distribution(module) == Some(name)
}

/// Whether any Python file may import a distribution.
pub fn is_imported(tree: &Tree, name: &str) -> bool {
    let import = pattern!(
        r#"(?m)(?:^\s*(?:from|import) +|(?:importorskip|import_module|find_spec)\(["'])(\w+)"#
    );
    let mut texts = tree
        .paths()
        .filter(|path| path.ends_with(".py"))
        .filter_map(|path| tree.text(path));
    texts.any(|text| {
        import
            .captures_iter(&text)
            .any(|found| provides(name, &found[1]))
    })
}

/// The top-level modules that a statement imports, or loads as plugins.
fn imported(node: Node, source: &str) -> Vec<String> {
    let names = match node.kind() {
        "import_statement" => children(node)
            .into_iter()
            .map(|name| text(name, source))
            .collect(),
        "import_from_statement" => vec![field(node, "module_name", source)],
        "expression_statement" if text(node, source).starts_with("pytest_plugins") => {
            text(node, source)
                .split(['"', '\''])
                .skip(1)
                .step_by(2)
                .collect()
        }
        _ => Vec::new(),
    };
    let top_levels = names
        .into_iter()
        .filter_map(|name| name.split(['.', ' ']).next());
    top_levels
        .filter(|top| !top.is_empty())
        .map(str::to_owned)
        .collect()
}

/// The parameters of a test, or of a decorated function, which may be a fixture.
fn requested_fixtures(function: Node, source: &str) -> Vec<String> {
    let is_decorated = function
        .parent()
        .is_some_and(|parent| parent.kind() == "decorated_definition");
    if !is_decorated && !field(function, "name", source).starts_with("test") {
        return Vec::new();
    }
    let parameters = function
        .child_by_field_name("parameters")
        .map(children)
        .unwrap_or_default();
    let names = parameters
        .into_iter()
        .filter_map(|parameter| text(parameter, source).split(':').next());
    names.map(|name| name.trim().to_owned()).collect()
}

/// The modules that an import would find in the repository itself.
fn local_modules(tree: &Tree) -> impl Iterator<Item = &str> {
    tree.paths().filter_map(|path| {
        let (folder, module) = split(
            path.strip_suffix("/__init__.py")
                .or(path.strip_suffix(".py"))?,
        );
        let is_on_path = matches!(folder, "" | "src/" | "lib/")
            || is_in_test_folder(folder) && !tree.contains(&format!("{folder}__init__.py"));
        is_on_path.then_some(module)
    })
}
