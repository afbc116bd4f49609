# SPDX-License-Identifier: MIT
"""
Sysroots and emulated guests for the instruction sets that the host lacks.

`make arm64` compiles with clang against Debian's unpacked libraries. Once
`tools/setup.sh cross build deb` has run, it needs no root if you can write ARM64_CACHE.
`make test-arm64` boots a cached image with two CPUs and no network, and the host then judges the
edits with Unicorn. Emulation says nothing of speed, and hides a missing flush of the instruction
cache.

`make run-arm64 COMMAND='...'` runs a command as root in a copy of the tree, whose build/ is the
host's build/arm64/. What it writes to out/ comes back as build/arm64/out/.

- ARM64_SET: full, or short as in CI.
- ARM64_JDKS: some of 17 21 25. Each choice has an image of its own.
- ARM64_PAGES: 4, or 16 for Debian 13's Linux 6.12. Debian has no kernel with 64.
- ARM64_GOALS: what is cross-built (all), such as unit-programs or tidy.
- ARM64_CACHE: /var/cache/jitctl/arm64. Delete it to get newer packages.
- QEMU_FLAGS, in the environment: on a busy host `-accel tcg,thread=single` is quicker, but runs the
  two CPUs in turn.
- DEBIAN_MIRROR, in the environment: where the packages come from.

The goals for s390x, S390X_GOALS and S390X_CACHE are alike. That guest's kernel has no BTF, so it
samples without BPF. Debian testing's Linux 7.2 loads all the programs but the sweep, but its ext4
crashes under Debian 12's QEMU. The host's bpftool reads no big-endian object, so the build runs the
sysroot's under qemu-s390x.
"""
