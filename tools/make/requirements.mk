# SPDX-License-Identifier: MIT
# Before the first compilation, one line names all that the build lacks.

BUILD_PROGRAMS = $(firstword $(CC)) $(CLANG) $(firstword $(BPFTOOL)) pkg-config protoc-c
BUILD_HEADERS := $(if $(ZYDIS),Zydis/Zydis.h) libiberty/demangle.h

GENERATED := $(BUILD)/requirements $(GENERATED)
$(patsubst %.c,$(BUILD)/%.o,$(wildcard bpf/*.bpf.c)): | $(BUILD)/requirements

$(BUILD)/requirements:
	$(if $(filter $(ISA),$(ISAS)),,$(error jitctl runs on x86-64, AArch64 and s390x, not on $(ISA)))
	missing=; \
	for program in $(BUILD_PROGRAMS); do \
		command -v $$program >/dev/null || missing="$$missing $$program"; done; \
	for module in $(MODULES); do \
		$(PKG_CONFIG) --exists $$module 2>/dev/null || missing="$$missing $$module"; done; \
	for header in $(BUILD_HEADERS); do \
		$(CC) $(CPPFLAGS) -E -include $$header -x c /dev/null >/dev/null 2>&1 || \
			missing="$$missing $$header"; done; \
	[ -z "$$missing" ] || { echo "The build lacks:$$missing." \
		'On Debian, `sudo tools/setup.sh build` installs them.' >&2; exit 1; }
	mkdir -p $(@D)
	touch $@
