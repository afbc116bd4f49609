# SPDX-License-Identifier: MIT
"""The guest's kernel: Debian 12's with pages of 4 KB, or on arm64 Debian 13's with 16 KB."""

import lzma
import re
import shutil
from pathlib import Path

from guests.host import cached

from .debian import Suite, cache, unpack

# By architecture and page size: the suite, the package, and the drivers that it has not built in.
# Debian has no kernel with pages of 64 KB.
KERNELS: dict[tuple[str, int], tuple[str, str, list[str]]] = {
    ("arm64", 4): ("bookworm", "linux-image-cloud-arm64", []),
    ("arm64", 16): ("trixie", "linux-image-arm64-16k", ["crc32c_generic", "ext4", "nvme"]),
    ("s390x", 4): ("bookworm", "linux-image-s390x", ["crc32c_generic", "ext4", "virtio_blk"]),
}
# Such a kernel numbers the disks in any order.
INIT = """#!/busybox sh
for module in /*.ko; do /busybox insmod $module; done
/busybox mkdir /new
/busybox mount -t devtmpfs dev /dev
until root=$(/busybox findfs LABEL=root) && tree=$(/busybox findfs LABEL=tree); do :; done
/busybox mount -t ext4 $root /new
/busybox mount -t ext4 $tree /new/src
/busybox mount --move /dev /new/dev
exec /busybox switch_root /new /bin/sh /src/tools/cross/init.sh
"""


def _add_module(root: Path, name: str, modules: dict[str, bytes]) -> None:
    """After those that it depends on. One without a file is built in."""
    for path in root.glob(f"usr/lib/modules/**/{re.sub('[-_]', '[-_]', name)}.ko*"):
        image = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
        for other in re.findall(rb"\0depends=([\w,-]+)", image):
            for dependency in other.decode().split(","):
                _add_module(root, dependency, modules)
        modules.setdefault(path.name, image)


def _initrd(root: Path, drivers: list[str]) -> bytes:
    """A cpio archive, in the format that the kernel unpacks."""
    modules: dict[str, bytes] = {}
    for name in drivers:
        _add_module(root, name, modules)
    files = {f"{number:02}.ko": image for number, image in enumerate(modules.values())}
    files |= {"init": INIT.encode(), "busybox": (root / "bin/busybox").read_bytes()}
    archive = b""
    for inode, (name, data) in enumerate([*files.items(), ("TRAILER!!!", b"")], 1):
        header = [inode, 0o100755, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name) + 1, 0]
        for part in (f"070701{''.join(f'{n:08x}' for n in header)}{name}\0".encode(), data):
            archive += part + bytes(-len(part) % 4)
    return archive


def kernel(arch: str, pages: int) -> Path:
    """A directory with `vmlinuz`, and `initrd` if it needs one."""
    release, meta, drivers = KERNELS[arch, pages]
    has_drivers = not drivers

    def make(directory: Path) -> None:
        suite, root = Suite(release, arch), directory / "root"
        names = [name for name in suite.closure([meta], r"linux-image-.*") if name != meta]
        names += [] if has_drivers else ["busybox-static"]
        unpack(suite.download(names), root, "", ["./lib/modules"] if has_drivers else [])
        next(root.glob("boot/vmlinuz-*")).rename(directory / "vmlinuz")
        if not has_drivers:
            (directory / "initrd").write_bytes(_initrd(root, drivers))
        shutil.rmtree(root)

    recipe = (release, meta, has_drivers or (drivers, INIT))
    return cached(cache(arch) / f"kernel-{pages}k", recipe, make)
