# SPDX-License-Identifier: MIT
"""`make releases`: the live tests on every HotSpot release that can be installed."""
