# SPDX-License-Identifier: MIT
"""What the static program needs beyond Debian's static libraries."""
