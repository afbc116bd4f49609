# SPDX-License-Identifier: MIT
"""A release of Debian with its own kernel, systemd and JDK 17, and their default settings."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from guests.host import KEYRING, MIRROR, cached, listed, run
from guests.machine import make_disk, stage

CACHE = Path(os.environ.get("AMD64_CACHE", "/var/cache/jitctl/amd64"))
RELEASES = {11: "bullseye", 12: "bookworm"}
# What is mounted or started in there ends with the command, however that ends.
APART = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
INSTALL = """
mount -t proc proc /proc
export DEBIAN_FRONTEND=noninteractive
apt-get -qq update
apt-get -qq -o Dpkg::Options::=--force-unsafe-io install --no-install-recommends "$@"
apt-get clean
"""
ENTER = """
cd "$1"
mkdir changes work root
mount -t overlay -o "lowerdir=$2,upperdir=changes,workdir=work" overlay root
mount --bind tree root/src
mount -t proc proc root/proc
for name in dev sys; do mount --rbind /$name root/$name; done
exec env -i PATH=/usr/sbin:/usr/bin $3 chroot root sh -c 'cd /src && sh command'
"""
ENVIRONMENT = "HOME=/root LANG=C.UTF-8 PYTHONPATH=/src/tools"
SERVICE = f"""[Unit]
After=multi-user.target
SuccessAction=poweroff-force
FailureAction=poweroff-force

[Service]
Environment={ENVIRONMENT}
ExecStartPre=/bin/mount /dev/nvme0n2 /src
ExecStart=/bin/sh -c 'cd /src; stty -opost; sh command; echo $? >status; sync'
StandardInput=tty
"""
FILES = {
    "etc/hostname": "guest\n",
    "etc/hosts": "127.0.0.1 localhost guest\n",
    "etc/resolv.conf": "",
    "etc/systemd/system/command.service": SERVICE,
}


def base(release: int) -> Path:
    """The root of a minimal system."""

    def make(directory: Path) -> None:
        options = ["--variant=minbase", "--arch=amd64", f"--keyring={KEYRING}"]
        run(
            *APART, "/usr/sbin/debootstrap", *options, RELEASES[release], directory / "root", MIRROR
        )

    return cached(CACHE / f"base-{release}", MIRROR, make) / "root"


def system(release: int) -> Path:
    """A directory with `vmlinuz`, the file system as `root`, and the same as `root.img`."""
    packages = listed("system") + listed(f"debian{release}")
    packages += [name for name in listed("guest") if release == 12 and name.startswith("lib")]

    def make(directory: Path) -> None:
        root = directory / "root"
        run("cp", "-a", base(release), root)
        run(*APART, "chroot", root, "sh", "-ec", INSTALL, "sh", *packages)
        (root / "src").mkdir()
        for name, text in FILES.items():
            (root / name).write_text(text)
        shutil.copy(next(root.glob("boot/vmlinuz-*")), directory / "vmlinuz")
        make_disk(root, directory / "root.img")

    return cached(CACHE / f"debian-{release}", (packages, INSTALL, FILES), make)


def run_in_root(root: Path, build: Path, command: str) -> int:
    """As a guest would, but on the host's kernel. It leaves the root as it was."""
    with tempfile.TemporaryDirectory(prefix="jitctl-root-") as directory:
        stage(Path(directory, "tree"), build, command)
        script = ["sh", "-ec", ENTER, "sh", directory, str(root), ENVIRONMENT]
        return subprocess.run([*APART, *script]).returncode
