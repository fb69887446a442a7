# shellcheck shell=bash
# Messages, the cache and package installation, shared by scripts/cross and .ci/run.

# shellcheck disable=SC2034 # read by the scripts that source this
cache=$(realpath -m "${CROSS_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/actkern-cross}")

note() { printf '%s\n' "$*" >&2; }

die() {
  note "error: $*"
  exit 1
}

# attempt COMMAND...: run in a subshell and leave the exit status in $status.
# `COMMAND || ...` would switch off `set -e` inside COMMAND.
# shellcheck disable=SC2034
attempt() {
  set +e
  (
    set -e
    "$@"
  )
  status=$?
  set -e
}

# cached DIR INSTALLER [ARG...]: unless DIR is complete, empty it and call INSTALLER DIR ARG...
# The lock lets several checkouts share the cache; the marker makes an interrupted install start over.
cached() {
  local dir=$1 installer=$2
  shift 2
  [[ ! -e $dir/.complete ]] || return 0
  mkdir -p "$(dirname "$dir")"
  (
    flock 9
    [[ ! -e $dir/.complete ]] || exit 0
    note "installing $dir"
    rm -rf "$dir"
    "$installer" "$dir" "$@"
    touch "$dir/.complete"
  ) 9>"$dir.lock"
}

# Has clippy compile the current crate, with warnings denied. `cargo clippy` would go over its dependencies a second time.
lint_while_building() { export RUSTC_WORKSPACE_WRAPPER=clippy-driver RUSTFLAGS='-D warnings'; }

# need_debian PACKAGE...
need_debian() {
  local package missing=() sudo=()
  command -v apt-get >/dev/null || die "this needs a Debian host, for the packages: $*"
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "there is no sudo; as root, run: apt-get install ${missing[*]}"
    sudo=(sudo)
  fi
  note "installing ${missing[*]}"
  local apt=("${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
  # Steps that run side by side take turns, since `apt-get update` does not wait for its lock.
  mkdir -p "$cache"
  flock "$cache/apt.lock" "${apt[@]}" update ||
    note "warning: apt-get update failed; using the package lists as they are"
  flock "$cache/apt.lock" "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null ||
    die "apt-get could not install: ${missing[*]}"
}

# install_conda DIR SPEC [OPTION...]: an installer for `cached`.
install_conda() {
  command -v micromamba >/dev/null || die "micromamba must be on PATH to install $2 from conda-forge"
  micromamba create -qy --override-channels -c conda-forge -p "$@" >&2 ||
    die "micromamba could not install $2 from conda-forge"
}
