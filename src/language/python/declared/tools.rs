//! Distributions that developers install and tests can do without.

use super::pattern;

/// Whether a distribution lints, types, documents, releases or debugs, or only reorders, reruns or
/// decorates tests.
pub fn is_tool(name: &str) -> bool {
    let family = pattern!(concat!(
        r"^(flake8|pylint|mypy|types|sphinx|sphinxcontrib|sphinxext|mkdocs|mkdocstrings|mdformat|myst|tox|nox|poetry",
        r"|pdm|hatch|pre-commit|jupyter|jupyterlab|pytest-(mypy|github-actions|md|html))(-|$)|-(stubs|theme|themes)$"
    ));
    family.is_match(name) && name != "mypy-extensions"
        || TOOLS.split_whitespace().any(|tool| tool == name)
        || name
            .strip_prefix("pytest-")
            .is_some_and(|name| PLUGINS.split_whitespace().any(|plugin| plugin == name))
}

/// Whether a distribution only runs or measures tests, and so says nothing about what they use.
pub fn is_runner(name: &str) -> bool {
    matches!(
        name,
        "pytest" | "pytest-cov" | "pytest-xdist" | "coverage" | "setuptools"
    )
}

const TOOLS: &str = "
    alabaster asv attribution autoflake autopep8 bandit basedpyright black blacken-docs blue build bump-my-version
    bump2version bumpver bumpversion check-manifest check-wheel-contents cibuildwheel codacy-coverage codecov codespell
    cogapp commitizen coveralls cruft darglint debugpy deptry detox diff-cover doc8 docformatter flit furo gitlint griffe
    hacking interrogate invoke ipdb ipykernel ipython isort line-profiler maturin mccabe memory-profiler mike mutmut
    nbsphinx notebook numpydoc pdbpp pdoc pdoc3 pep8 pep8-naming pip pip-audit pip-compile-multi pip-tools pipenv
    poethepoet prek prospector ptpython pudb py-spy pycln pycodestyle pydoclint pydocstyle pyflakes pyinstaller pylama
    pyre-check pyrefly pyright pyroma python-coveralls python-lsp-server python-semantic-release pytype pyupgrade radon
    readme-renderer recommonmark reno restructuredtext-lint rope rstcheck ruff safety scriv slotscheck snakeviz taskipy
    tbump towncrier twine ty ufmt usort uv vulture wemake-python-styleguide wheel yamllint yapf zest-releaser zizmor";

/// The pytest plugins that no test needs, named without the prefix `pytest-`.
const PLUGINS: &str = "
    black cache checkdocs clarity codestyle emoji enabler flake8 flakefinder flakes icdiff instafail isort memray pep8
    perf picked pretty profiling progress pspec pycodestyle pydocstyle pylint random random-order randomly
    rerunfailures retry reverse rich ruff runner spec sugar testdox testmon watch watcher";
