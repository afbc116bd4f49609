# SPDX-License-Identifier: MIT
"""
Debian 11 and 12 as x86-64 guests, and the container's image. tools/make/amd64.mk has the goals.
"""
