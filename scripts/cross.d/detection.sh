# shellcheck shell=bash
# Checks of src/cpu on platforms that no emulator here offers. A nearby target stands in for each.
: "${parts:?}" "${target_dir:?}"
declare host_target # from scripts/cross

detection_folder=$target_dir/cross-detection

copy_detection() {
  rm -rf "$detection_folder"
  mkdir -p "$detection_folder"
  cp -r src/cpu "$parts/detection.rs" "$detection_folder"
  cd "$detection_folder" || exit
  : >cpu/isa.rs # It needs generated code, and detects nothing.
}

# compile_detection TARGET [RUSTC_ARG...]: leaves the program `detection` and its LLVM IR.
compile_detection() {
  local flags=() gnu=${gnu_triple[$1]:-}
  use_target "$1"
  [[ -z $CARGO_ENCODED_RUSTFLAGS ]] || flags+=("$CARGO_ENCODED_RUSTFLAGS")
  [[ -z $gnu ]] || flags+=("-Clinker=$gnu-gcc")
  rustc detection.rs --edition 2024 --emit link,llvm-ir -A unused -A explicit_builtin_cfgs_in_flags \
    "${flags[@]}" --target "$@"
}

# detects FEATURES COMMAND...
detects() {
  local found
  found=$("${@:2}" | xargs)
  [[ $found == "$1" ]] || die "expected the features '$1', not '$found'"
}

# The standard library's `black_box` is an empty block, which does not count.
has_inline_assembly() { grep -qE 'call .* asm [a-z ]*"[^"]' detection.ll; }

check_x87() {
  local output os pentium=(i686-unknown-linux-gnu -Ctarget-cpu=pentium)
  copy_detection
  if output=$(compile_detection "${pentium[@]}" 2>&1); then die "it compiles for x87"; fi
  [[ $output == *"error: actkern needs SSE2"* ]] || die "it fails for another reason: $output"
  for os in uefi none; do compile_detection "${pentium[@]}" --cfg "target_os=\"$os\""; done
}

check_miri_and_sgx() {
  copy_detection
  compile_detection "$host_target"
  detects "sse2 sse3 ssse3" ./detection
  has_inline_assembly || die "the search for inline assembly misses cpuid"

  compile_detection "$host_target" --cfg miri
  detects "" ./detection
  ! has_inline_assembly || die "there is inline assembly under Miri"

  compile_detection "$host_target" --cfg 'target_env="sgx"' -Ctarget-feature=+sse3
  detects "sse2 sse3" ./detection
  ! has_inline_assembly || die "there is inline assembly under SGX"
}

check_draft_rvv() {
  local target=riscv64gc-unknown-linux-gnu
  local run=(run_on_qemu "$target" "rv64,v=true,vext_spec=v1.0" ./detection)
  copy_detection
  compile_detection $target
  detects v "${run[@]}"
  # With a bit that 1.0 reserves, QEMU refuses the setting as a 0.7.1 unit refuses the real one.
  sed -i 's/^const REQUEST: isize = /&1 << 8 | /' cpu/riscv.rs
  compile_detection $target
  detects "" "${run[@]}"
}

check_detection() {
  install_qemu
  build_job detection/x87 i686-unknown-linux-gnu check_x87
  build_job detection/miri-and-sgx "$host_target" check_miri_and_sgx
  build_job detection/draft-rvv riscv64gc-unknown-linux-gnu check_draft_rvv
}
