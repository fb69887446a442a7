# shellcheck shell=bash
# The emulators. For each NAME in cpus.txt, `install_NAME` fetches it and `run_on_NAME TARGET CPU BINARY [ARG...]`
# runs BINARY with the caller's ACTKERN_* variables and returns its status.
: "${cache:?source common.sh first}" "${parts:?}"
declare -A gnu_triple # from targets.sh

install_qemu() { need_debian qemu-user; }

run_on_qemu() {
  local target=$1 cpu=$2 gnu=${gnu_triple[$1]:-} arch=${1%%-*} libraries=() skipped=()
  case $arch in
    armv7) arch=arm ;;
    # QEMU 7.2 faults on the 32-bit code of this one kernel, which real CPUs run.
    i686) arch=i386 skipped=(--skip expm1minus_avx2_rr1_lut16_p3_gather) ;;
    riscv64gc) arch=riscv64 ;;
  esac
  # The library path keeps a multilib host's own 32-bit libc away from the cross toolchain's loader.
  [[ -z $gnu ]] || libraries=(-L "/usr/$gnu" -E "LD_LIBRARY_PATH=/usr/$gnu/lib")
  limited "qemu-$arch" -cpu "$cpu" "${libraries[@]}" "${@:3}" "${skipped[@]}"
}

# Earlier versions lack the final relaxed SIMD encoding.
host_node_is_recent() { node -e 'process.exit(parseInt(process.versions.node) >= 20 ? 0 : 1)' 2>/dev/null; }

install_node() { host_node_is_recent || cached "$cache/node" install_conda 'nodejs>=20'; }

run_on_node() {
  local madd=$2 node=node flag flags=(--no-warnings) known
  host_node_is_recent || node=$cache/node/bin/node
  known=$("$node" --v8-options)
  # Node refuses a flag that its V8 has dropped.
  for flag in --experimental-wasm-relaxed-simd --no-turbo-fast-api-calls; do
    [[ $known != *" ${flag/--no-/--} "* ]] || flags+=("$flag")
  done
  [[ $madd != unfused ]] || flags+=(--no-enable-fma3)
  limited "$node" "${flags[@]}" "$parts/wasi.mjs" "$madd" "${@:3}"
}

# limited COMMAND...: stop an emulator that hangs. --foreground keeps it in the process group of its job.
limited() { timeout --foreground --verbose -s KILL "${CROSS_TIMEOUT:-1200}" "$@"; }

# shellcheck source=scripts/cross.d/bochs.sh
source "$parts/bochs.sh"
