# SPDX-License-Identifier: MIT
"""Debian 11 and 12 as x86-64 guests, and the container's image. See docs/development.md."""
