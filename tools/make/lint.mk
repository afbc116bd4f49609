# SPDX-License-Identifier: MIT
# `make lint` runs every linter. `make tidy FILES='a.c b.c'` runs clang-tidy on some files only.

C_FILES := $(sort $(shell find $(wildcard user bpf helper include vmlinux tests tools) -name '*.[ch]'))
SHELL_FILES := $(wildcard .ci/run tools/*.sh tools/*/*.sh share/*.bash debian/*.prerm)
LICENSED_FILES := $(C_FILES) $(SHELL_FILES) Makefile \
	$(shell find tools tests -name '*.py' -o -name '*.mk')
FILES ?= $(C_FILES)
TIDY_GOALS := $(addprefix tidy/,$(filter-out $(OTHER_ISA_FILES),$(filter %.c,$(FILES))))

# At its default depth the analyser takes several times as long.
TIDY_FLAGS = -Xclang -analyzer-config -Xclang max-nodes=20000 -fno-caret-diagnostics
tidy/tests/workloads/%: TIDY_FLAGS += -isystem $(JNI_HEADERS) -isystem $(JNI_HEADERS)linux

.PHONY: lint lint-bpf lint-format lint-layers lint-python lint-shell format tidy $(TIDY_GOALS)
lint:
	$(MAKE) $(IN_PARALLEL) -k -O lint-bpf lint-format lint-layers lint-python lint-shell $(TIDY_GOALS)

tidy:
	$(MAKE) $(IN_PARALLEL) -k -O $(TIDY_GOALS)

.SECONDEXPANSION:
$(TIDY_GOALS): tidy/%: | $$(GENERATED)
	$(say) TIDY $*
	clang-tidy --quiet $* -- $(TIDY_FLAGS) \
		$(if $(filter bpf/%,$*),$(BPF_FLAGS),$(ALL_CPPFLAGS) -std=c17 $(filter --%,$(CC)))

# Before Linux 6.13, a program shares 512 bytes of stack with the function that it calls, and each
# frame is rounded up to 32. Those functions take up to 64.
lint-bpf:
	$(say) LINT bpf
	for program in bpf/*.bpf.c; do \
		$(CLANG) $(BPF_FLAGS) -Wframe-larger-than=448 -S -o - $$program >/dev/null || exit 1; done

lint-format:
	$(say) LINT clang-format
	clang-format --dry-run --Werror $(C_FILES)
	$(PYTHON) tools/check_licences.py $(LICENSED_FILES)

lint-layers:
	$(say) LINT layers
	$(PYTHON) tools/check_layers.py

lint-python:
	$(say) LINT python
	$(PYTHON) -m black --quiet --check --diff tools tests
	$(PYTHON) -m flake8 tools tests
	$(PYTHON) -m mypy --no-error-summary tools

lint-shell:
	$(say) LINT shellcheck
	shellcheck $(SHELL_FILES)

format:
	$(PYTHON) tools/check_licences.py --add $(LICENSED_FILES)
	clang-format -i $(C_FILES)
	$(PYTHON) -m black --quiet tools tests
