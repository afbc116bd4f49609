# SPDX-License-Identifier: MIT
# `make releases` runs the live tests on every HotSpot release that can be installed, or on those
# in RELEASES. It takes too long for CI.

.PHONY: releases
releases: root
	tools/setup.sh build demo bench test
	$(MAKE) $(IN_PARALLEL) all fuzzers static stress-programs
	$(RUN_PYTHON) -m releases $(RELEASES)
