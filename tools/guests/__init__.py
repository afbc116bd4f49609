# SPDX-License-Identifier: MIT
"""What the emulated guests of tools/arm64/ and tools/amd64/ share."""
