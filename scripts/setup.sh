# shellcheck shell=bash
# Shared by the scripts: each function installs what this machine lacks, and says so.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools=$root/.tools

say() { printf '%s\n' "$*" >&2; }

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Each argument is a Debian package, a colon, and a command that succeeds when it is there.
need_packages() {
  local pair missing=()
  for pair in "$@"; do
    bash -c "${pair#*:}" >/dev/null 2>&1 || missing+=("${pair%%:*}")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  if ! command -v apt-get >/dev/null; then
    say "Install these, or your system's equivalents, and try again: ${missing[*]}"
    exit 3
  fi
  say "Installing ${missing[*]} with apt-get."
  as_root apt-get update -qq >&2
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

need_build_tools() {
  need_packages 'build-essential:command -v cc' 'pkg-config:command -v pkg-config' 'git:test -x /usr/bin/git' \
    'libssl-dev:pkg-config --exists openssl' 'ca-certificates:test -d /etc/ssl/certs' 'python3:test -x /usr/bin/python3'
  if [ "$(uname)" = Linux ]; then need_packages 'bubblewrap:command -v bwrap'; fi
  PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
  if ! command -v cargo >/dev/null; then
    need_packages 'curl:command -v curl'
    say "Installing Rust with rustup."
    curl --proto '=https' -sSf https://sh.rustup.rs | sh -s -- -y --profile minimal --no-modify-path >&2
  fi
}

# The server of the services in the tests, and the browser for the report.
need_test_packages() {
  need_packages 'postgresql:ls /usr/lib/postgresql/*/bin/initdb' \
    'procps:command -v pgrep' 'chromium:command -v chromium' 'chromium-driver:command -v chromedriver'
}

need_node() {
  PATH=$tools/node/bin:$PATH
  ! node -e 'process.getBuiltinModule("fs")' >/dev/null 2>&1 || return 0
  say "Installing Node.js."
  if command -v micromamba >/dev/null; then
    micromamba create -q -y -p "$tools/node" -c conda-forge nodejs=22 >&2
  else
    need_packages 'curl:command -v curl'
    mkdir -p "$tools/node"
    curl -sSfL "https://nodejs.org/dist/v22.11.0/node-v22.11.0-linux-$(uname -m | sed 's/x86_64/x64/; s/aarch64/arm64/').tar.gz" |
      tar -xz --strip-components=1 -C "$tools/node"
  fi
}

# Makes .tools/NAME, whose node_modules holds the given packages.
need_node_tools() {
  local folder=$tools/$1
  shift
  [ "$(cat "$folder/installed" 2>/dev/null)" != "$*" ] || return 0
  say "Installing $* into ${folder#"$root"/}."
  npm install --silent --no-audit --no-fund --ignore-scripts --prefix "$folder" "$@" >&2
  printf '%s' "$*" >"$folder/installed"
}

# Makes .tools/java, which holds the jars of the given artifacts.
need_java_tools() {
  local folder=$tools/java artifact
  [ "$(cat "$folder/installed" 2>/dev/null)" != "$*" ] || return 0
  say "Installing $* into ${folder#"$root"/}."
  rm -rf "$folder"
  for artifact in "$@"; do
    mvn --batch-mode --quiet org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy \
      -Dartifact="$artifact" -DoutputDirectory="$folder" >&2
  done
  printf '%s' "$*" >"$folder/installed"
}

# Makes .tools/NAME, a virtual environment of PYTHON that holds the given packages.
need_python_tools() {
  local venv=$tools/$1 python=$2
  shift 2
  [ "$(cat "$venv/installed" 2>/dev/null)" != "$*" ] || return 0
  say "Installing $* into ${venv#"$root"/}."
  "$python" -c 'import ensurepip' 2>/dev/null || need_packages 'python3-venv:false'
  "$python" -m venv --clear "$venv"
  "$venv/bin/pip" install -q --disable-pip-version-check "$@" >&2
  printf '%s' "$*" >"$venv/installed"
}

# Prints the path of a CPython of the given version, such as 3.12, outside the system's own folders.
need_python() {
  local found
  for found in "${PYENV_ROOT:-$HOME/.pyenv}/versions/$1"*/bin/python3 "$tools/pythons/cpython-$1"*/bin/python3; do
    if [ -x "$found" ]; then
      printf '%s\n' "$found"
      return
    fi
  done
  need_python_tools uv /usr/bin/python3 uv
  say "Installing Python $1 with uv."
  "$tools/uv/bin/uv" python install --no-bin --install-dir "$tools/pythons" "$1" >&2 && need_python "$1"
}
