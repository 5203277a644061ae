# What the scripts that use fresh roots of Debian share. The roots are folders of $work.

# Usage: inside ROOT USER SCRIPT. The root is made a mount of its own, which Bazel's sandbox needs.
inside() {
  unshare --mount --pid --fork sh -ec '
    mount --bind "$1" "$1"
    mount -t proc proc "$1/proc"
    mount --rbind /dev "$1/dev"
    mount --rbind /sys "$1/sys"
    cd "$1" && pivot_root . mnt && umount -l /mnt
    exec env -i /sbin/runuser -l "$2" -c "set -e; $3"
  ' - "$work/$1" "$2" "$3"
}
install='DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends >/dev/null'

mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -n 1)

# Usage: make_root ROOT SUITE
make_root() {
  debootstrap --variant=minbase "$2" "$work/$1" "$mirror" >/dev/null
  # The roots use this machine's mirror, so they reach it and judge its age as this machine does.
  apt-config dump | sed -nE '/^Acquire::(Check-|https?::Proxy)/p' >"$work/$1/etc/apt/apt.conf"
  { cat /etc/hosts && echo "127.0.1.1 $(uname -n)"; } >"$work/$1/etc/hosts"
}
