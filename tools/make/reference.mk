# SPDX-License-Identifier: MIT
# `make reference` writes docs/reference/ anew. tests/live/test_manual.py checks that it is current.

.PHONY: reference
reference: $(BUILD)/jitctl
	$(say) DOC docs/reference
	$(RUN_PYTHON) tools/reference.py
