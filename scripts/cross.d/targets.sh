# shellcheck shell=bash
# What each Rust target needs: a standard library, a linker and an assembler.
: "${cache:?source common.sh first}"

# The name of each Linux target in Debian's cross toolchains.
declare -A gnu_triple=(
  [aarch64-unknown-linux-gnu]=aarch64-linux-gnu
  [armv7-unknown-linux-gnueabihf]=arm-linux-gnueabihf
  [i686-unknown-linux-gnu]=i686-linux-gnu
  [riscv64gc-unknown-linux-gnu]=riscv64-linux-gnu
)
declare -A debian_arch=(
  [aarch64-unknown-linux-gnu]=arm64
  [armv7-unknown-linux-gnueabihf]=armhf
  [i686-unknown-linux-gnu]=i386
  [riscv64gc-unknown-linux-gnu]=riscv64
)

# These are only linted without `std`, which need not be built for them.
no_std_only_targets=(x86_64-apple-darwin aarch64-pc-windows-msvc x86_64-unknown-none)

# build_std SYSROOT TARGET RUST_SRC: an installer for `cached`. Only this step uses unstable Cargo features;
# the project itself is then compiled as stable Rust against SYSROOT.
build_std() {
  local sysroot=$1 target=$2 library=$3/lib/rustlib/src/rust/library crates=std,test,panic_abort
  local crate=$sysroot/build lib=$sysroot/lib/rustlib/$target/lib
  [[ $target != *-none-* && " ${no_std_only_targets[*]} " != *" $target "* ]] || crates=core,alloc
  mkdir -p "$crate/src" "$lib"
  printf '%s\n' '[package]' 'name = "empty"' 'edition = "2021"' '[workspace]' >"$crate/Cargo.toml"
  echo '#![no_std]' >"$crate/src/lib.rs"
  RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$library CARGO_PROFILE_RELEASE_OPT_LEVEL=1 \
    cargo build -q --release --manifest-path "$crate/Cargo.toml" --target-dir "$crate/target" \
    --target "$target" -Zbuild-std="$crates" || die "could not build the standard library for $target"
  cp "$crate/target/$target"/release/deps/*.rlib "$lib"
  rm -r "$crate" "$lib"/libempty-*
  if [[ $target == wasm32-wasip1 ]]; then
    need_debian wasi-libc
    mkdir "$lib/self-contained"
    cp /usr/lib/wasm32-wasi/{crt1-command.o,libc.a} "$lib/self-contained"
  fi
}

has_std() { [[ -d $(rustc --print target-libdir --target "$1") ]]; }

# need_std TARGET: sets $sysroot to the standard library's home, or to nothing when the toolchain has it.
need_std() {
  local target=$1 version
  version=$(rustc -V | cut -d' ' -f2)
  sysroot=
  ! has_std "$target" || return 0
  local built=$cache/std-$version/$target source=$cache/rust-src-$version
  if [[ ! -e $built/.complete ]]; then
    mkdir -p "$cache"
    if flock "$cache/rustup.lock" rustup target add "$target" &>/dev/null && has_std "$target"; then return 0; fi
    note "rustup cannot add $target; building its standard library from source"
    cached "$source" install_conda "rust-src=$version" --no-deps
    cached "$built" build_std "$target" "$source"
  fi
  sysroot=$built
}

# use_target TARGET [RUST_FEATURES]: install TARGET's tools and export the variables that make Cargo use them.
use_target() {
  local target=$1 name=${1//-/_} gnu=${gnu_triple[$1]:-} sysroot flags=()
  need_std "$target"
  # The encoded form allows spaces in the path, and overrides any RUSTFLAGS meant for the host.
  [[ -z $sysroot ]] || flags+=("--sysroot=$sysroot")
  [[ -z ${2:-} ]] || flags+=("-Ctarget-feature=$2")
  CARGO_ENCODED_RUSTFLAGS=$(IFS=$'\x1f' && echo "${flags[*]}")
  export CARGO_ENCODED_RUSTFLAGS

  if [[ -n $gnu ]]; then
    need_debian "gcc-$gnu" "libc6-dev-${debian_arch[$target]}-cross"
    export "CARGO_TARGET_${name^^}_LINKER=$gnu-gcc" "CC_$name=$gnu-gcc" "AR_$name=$gnu-ar"
  elif [[ $target == *-apple-* ]]; then
    need_debian clang-22 llvm-22
    export "CC_$name=clang-22" "AR_$name=llvm-ar-22"
  elif [[ $target == *-msvc ]]; then
    need_debian clang-22 llvm-22
    export "CC_$name=clang-22" "AR_$name=llvm-lib-22"
  fi
}
