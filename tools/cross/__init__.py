# SPDX-License-Identifier: MIT
"""Sysroots and emulated guests for the instruction sets that the host lacks."""
