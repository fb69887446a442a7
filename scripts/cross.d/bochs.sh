# shellcheck shell=bash
# QEMU cannot execute AVX-512, so Bochs boots a Linux whose only process is the test binary.
: "${cache:?source common.sh first}" "${parts:?}"
declare -A gnu_triple # from targets.sh

bochs_home=$cache/bochs-trixie

# unpack_bochs DIR: an installer for `cached`. AVX-512 FP16 needs Bochs 3, which Debian has from trixie on, so it is
# unpacked with trixie's libc through a private apt state. The host's sources and packages stay as they are.
unpack_bochs() {
  local dir=$1 state=$1/apt mirror kernel deb
  mkdir -p "$dir/root" "$state"/{lists/partial,cache/archives/partial,none}
  # shellcheck disable=SC2016 # apt expands this
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  [[ -n $mirror ]] || die "apt knows no Debian mirror to fetch Bochs from; on Debian, run apt-get update"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >"$state/sources.list"
  local trixie=(apt-get -qq -o "Dir::Etc::sourcelist=$state/sources.list" -o "Dir::Etc::sourceparts=$state/none"
    -o "Dir::State::lists=$state/lists" -o "Dir::Cache=$state/cache" -o "APT::Sandbox::User=$(id -un)")
  (
    cd "$state" || exit
    "${trixie[@]}" update
    "${trixie[@]}" download {bochs,bochs-term,bochsbios,libc6}/trixie
    for deb in ./*.deb; do dpkg -x "$deb" "$dir/root"; done

    kernel=$(apt-cache depends linux-image-cloud-amd64 | awk '$1 == "Depends:" && !found++ { print $2 }')
    apt-get -qq -o "APT::Sandbox::User=$(id -un)" download "$kernel"
    dpkg --fsys-tarfile linux-image-*.deb | tar x ./boot
    mv boot/vmlinuz-* "$dir/vmlinuz"
  )
  rm -r "$state"
}

install_bochs() {
  # The host's Bochs is never run, but it brings the libraries that the newer one loads.
  need_debian bochs bochs-term bochsbios vgabios isolinux syslinux-common genisoimage cpio gcc libc6-dev
  cached "$bochs_home" unpack_bochs
}

# fill_guest ROOT TARGET BINARY [ARG...]: the guest's file system, as bochs-init.c expects it.
fill_guest() {
  local root=$1 gnu=${gnu_triple[$2]:-} binary=$3 name loader
  local libraries=/lib/x86_64-linux-gnu
  [[ -z $gnu ]] || libraries=/usr/$gnu/lib
  mkdir -p "$root/lib"
  gcc -static -Os -s -Wall -Wextra -Werror "$parts/bochs-init.c" -o "$root/init"
  strip -o "$root/test" "$binary"
  printf '%s\0' test "${@:4}" >"$root/arguments"
  {
    printf '%s\0' LD_LIBRARY_PATH=/lib TERM=dumb
    for name in "${!ACTKERN_@}"; do printf '%s\0' "$name=${!name}"; done
  } >"$root/environment"

  loader=$(LC_ALL=C readelf -l "$binary" | sed -n 's/.*interpreter: \(.*\)]/\1/p')
  install -D "$libraries/${loader##*/}" "$root$loader"
  for name in $(LC_ALL=C readelf -d "$binary" | sed -n 's/.*(NEEDED).*\[\(.*\)]/\1/p'); do
    cp -L "$libraries/$name" "$root/lib"
  done
}

# make_boot_image WORK: WORK/boot.iso, from the file system in WORK/root.
make_boot_image() {
  local work=$1
  local options=(
    initrd=/initrd "console=ttyS0,115200" panic=-1
    # Each of these skips something that is slow when emulated.
    quiet loglevel=0 mitigations=off nokaslr cryptomgr.notests tsc=reliable tsc_early_khz=50000 no_timer_check
    # Linux does not boot on the newer CPU models with these features on.
    no5lvl "clearcpuid=xsaves,xsavec,pku,fsrm"
  )
  mkdir "$work/iso"
  (cd "$work/root" && find . | cpio --quiet -o -H newc) >"$work/iso/initrd"
  cp "$bochs_home/vmlinuz" /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 "$work/iso"
  echo "default /vmlinuz ${options[*]}" >"$work/iso/isolinux.cfg"
  genisoimage -quiet -o "$work/boot.iso" -b isolinux.bin -no-emul-boot -boot-load-size 4 -boot-info-table "$work/iso"
}

run_on_bochs() (
  local target=$1 model=$2 lib=$bochs_home/root/usr/lib/x86_64-linux-gnu status
  work=$(mktemp -d "$3.bochs-XXXXXX")
  trap 'rm -rf "$work"' EXIT
  fill_guest "$work/root" "$target" "${@:3}"
  make_boot_image "$work"
  cd "$work" || exit
  cat >bochsrc <<CONFIG
cpu: model=$model, ips=50000000, reset_on_triple_fault=0
megs: 512
romimage: file="$bochs_home/root/usr/share/bochs/BIOS-bochs-latest", options=fastboot
vgaromimage: file=/usr/share/vgabios/vgabios.bin
ata0-master: type=cdrom, path=boot.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=serial
display_library: term
sound: driver=dummy
speaker: enabled=0
clock: sync=none
panic: action=fatal
log: log
CONFIG
  touch serial log
  # Bochs reports even a clean power-off as a failure, so the status comes from the guest's last line.
  TERM=vt100 LTDL_LIBRARY_PATH=$lib/bochs/plugins limited "$lib/ld-linux-x86-64.so.2" --library-path "$lib" \
    "$bochs_home/root/usr/bin/bochs-bin" -q -f bochsrc </dev/null &>console || true

  tr -d '\r' <serial
  status=$(sed -n 's/^guest exit status: \([0-9]*\).*/\1/p' serial)
  if [[ -z $status ]]; then
    tail -n 8 log console | cat -v
    die "the guest stopped without a result"
  fi
  exit "$status"
)
