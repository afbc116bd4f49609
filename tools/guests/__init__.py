# SPDX-License-Identifier: MIT
"""What the emulated guests of tools/cross/ and tools/amd64/ share."""
