# SPDX-License-Identifier: MIT
# `make` builds build/jitctl and installs nothing. The other goals are in tools/make/.

VERSION := 0.1.0
BUILD ?= build
PREFIX ?= /usr/local
CLANG ?= clang
BPFTOOL ?= $(shell PATH="$$PATH:/usr/sbin" command -v bpftool || echo bpftool)
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

# The compiler says which ISA this build is for, and where a cross build's headers are.
ISAS := x86_64 aarch64 s390x
ISA := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null || uname -m)))
SYSROOT := $(patsubst --sysroot=%,%,$(filter --sysroot=%,$(CC)))
KERNEL_ARCH_x86_64 := x86
KERNEL_ARCH_aarch64 := arm64
KERNEL_ARCH_s390x := s390
BPF_TARGET := $(if $(filter s390x,$(ISA)),bpfeb,bpfel)

# A file named *_ISA.c is built only for that ISA. Those in user/isa/ISA/ are built for all.
OTHER_ISA_FILES := $(foreach isa,$(filter-out $(ISA),$(ISAS)),\
	$(shell find user -name '*_$(isa).c') tests/unit/$(isa)/%)
# Debian 12 has no Zydis, which decodes x86-64, for s390x. That build also leaves out the code and
# the tests for the little-endian ISAs, and the test that needs Unicorn.
ZYDIS := $(if $(filter s390x,$(ISA)),,-lZydis)
OTHER_ISA_FILES += $(if $(ZYDIS),,user/isa/x86_64/% user/isa/aarch64/% \
	$(addprefix tests/unit/test_,%_x86_64.c %_aarch64.c openj9_%.c decoding_s390x.c))

MODULES := capstone glib-2.0 jansson libbpf libcap libcurl libdw libelf libmicrohttpd \
	libprotobuf-c ncursesw sqlite3 zlib
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
# clang, unlike gcc, would object to every initialiser that leaves the last members zero.
WARNINGS += $(if $(findstring clang,$(CC)),-Wno-missing-field-initializers)

# Expanded late, so that the goals that install these libraries can start without them.
module_flags = $(shell $(PKG_CONFIG) --cflags $(MODULES))
ALL_CPPFLAGS = -D_GNU_SOURCE -DJITCTL_VERSION='"$(VERSION)"' -Iuser -Iinclude \
	-isystem $(BUILD)/generated $(patsubst -I%,-isystem %,$(filter -I%,$(module_flags))) $(CPPFLAGS)
ALL_CFLAGS = -std=c17 -pthread -fstack-protector-strong $(WARNINGS) $(CFLAGS) $(SANITIZE)
LDLIBS = -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(MODULES)) $(ZYDIS) -liberty -lm
BPF_FLAGS = -target $(BPF_TARGET) -O2 -g -Wall -Werror -D__TARGET_ARCH_$(KERNEL_ARCH_$(ISA)) -Iinclude \
	-Ivmlinux $(SYSROOT:%=--sysroot=%) -idirafter $(SYSROOT)/usr/include/$(ISA)-linux-gnu

ifeq ($(V),1)
say = @:
else
say = @printf '  %-6s %s\n'
.SILENT:
endif

SOURCES := $(filter-out $(OTHER_ISA_FILES),$(sort $(shell find user -name '*.c')))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
SKELETONS := $(patsubst bpf/%.bpf.c,$(BUILD)/generated/%.skel.h,$(wildcard bpf/*.bpf.c))
GENERATED := $(SKELETONS)

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:
all: $(BUILD)/jitctl

# These may add to OBJECTS and GENERATED.
include $(wildcard tools/make/*.mk)

# Only the unit tests decode these elsewhere, and on x86-64 the program need not load Capstone.
UNUSED_OBJECTS := $(foreach isa,$(filter-out $(ISA),aarch64 s390x),$(BUILD)/user/isa/$(isa)/%) \
	$(if $(filter x86_64,$(ISA)),$(BUILD)/user/isa/decoder.o)

$(BUILD)/jitctl $(BUILD)/static/jitctl: $(filter-out $(UNUSED_OBJECTS),$(OBJECTS))
$(BUILD)/jitctl:
	$(say) LINK $@
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/%.o: %.c | $(GENERATED)
	$(say) CC $<
	mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MD -MP -c -o $@ $<

$(BUILD)/bpf/%.bpf.o: bpf/%.bpf.c
	$(say) BPF $<
	mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -MD -MP -MT $@ -MF $(@:.o=.d) -c -o $@.full $<
	$(BPFTOOL) gen object $@ $@.full

$(BUILD)/generated/%.skel.h: $(BUILD)/bpf/%.bpf.o
	$(say) SKEL $@
	mkdir -p $(@D)
	$(BPFTOOL) gen skeleton $< name $*_bpf >$@

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d) $(wildcard $(BUILD)/bpf/*.d $(BUILD)/tests/unit/*.d $(BUILD)/tests/unit/*/*.d)
