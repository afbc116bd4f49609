# SPDX-License-Identifier: MIT
"""The arm64 sysroot and guest, from Debian's packages. docs/development.md describes them."""
