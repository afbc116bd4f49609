# SPDX-License-Identifier: MIT
# The goals that run jitctl. They need root, and install the packages that they lack.

PYTHON ?= /usr/bin/python3
IN_PARALLEL = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
RUN_PYTHON = PYTHONPATH=tools JITCTL="$${JITCTL:-$(BUILD)/jitctl}" $(PYTHON)
PYTEST = $(RUN_PYTHON) -m pytest $(PYTEST_FLAGS)

.PHONY: root demo test live bench incidents
root:
	[ "$$(id -u)" = 0 ] || { echo 'This needs root: run `sudo make $(MAKECMDGOALS)`.' >&2; exit 1; }

demo: root
	tools/setup.sh build demo
	$(MAKE) $(IN_PARALLEL) all
	$(RUN_PYTHON) tools/demo.py

bench: root
	tools/setup.sh build demo bench
	$(MAKE) $(IN_PARALLEL) all
	$(RUN_PYTHON) -m bench $(ONLY)

incidents: root
	tools/setup.sh build demo bench field trial
	$(MAKE) $(IN_PARALLEL) all
	$(RUN_PYTHON) -m releases.install >/dev/null
	$(RUN_PYTHON) -m incidents '$(ONLY)'

test: root
	tools/setup.sh build dist demo bench test
	$(MAKE) $(IN_PARALLEL) all unit
	$(MAKE) $(IN_PARALLEL) unit-sanitized
	$(MAKE) $(IN_PARALLEL) unit-tsan
	$(MAKE) --no-print-directory live

# pytest exits with 5 when PYTEST_FLAGS leave a pass no test, which is an error only for both.
live: root all fuzzers static stress-programs
	$(PYTEST) tests/live -m 'not alone' -n 3; together=$$?; \
	$(PYTEST) tests/live -m alone; alone=$$?; \
	case $$together,$$alone in 0,0 | 0,5 | 5,0) ;; *) exit 1 ;; esac
