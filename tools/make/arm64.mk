# SPDX-License-Identifier: MIT
# The cross build for arm64, and the emulated guest that tests it. tools/cross/__init__.py has more.

ARM64_CACHE ?= /var/cache/jitctl/arm64
ARM64_SET ?= full
ARM64_JDKS ?= $(if $(filter full,$(ARM64_SET)),17 25,17)
ARM64_PAGES ?= 4
ARM64_BUILD = $(BUILD)/arm64
ARM64_SYSROOT = $(ARM64_CACHE)/sysroot
ARM64_PACKAGES = cross
ARM64_TOOL = ARM64_CACHE=$(ARM64_CACHE) PYTHONPATH=tools $(PYTHON) -m cross arm64 \
	--jdks $(ARM64_JDKS) --pages $(ARM64_PAGES) --build $(ARM64_BUILD)
ARM64_ENV = $(call cross_env,aarch64,$(ARM64_SYSROOT))
ARM64_GOALS ?= all
ARM64_GOALS_short = guest-libraries $(ARM64_BUILD)/tests/unit/test_programs
ARM64_GOALS_full = guest-libraries unit-programs stress-programs

.PHONY: deb-arm64 test-arm64 arm64-image arm64-qemu guest-libraries unit-programs
deb-arm64: arm64-sysroot all
	tools/setup.sh deb
	$(ARM64_ENV) HELP_PROGRAM=$(abspath $(BUILD)/jitctl) \
		SHLIBDEPS_FLAGS='--admindir=$(ARM64_SYSROOT)/var/lib/dpkg \
		-l$(ARM64_SYSROOT)/lib/aarch64-linux-gnu -l$(ARM64_SYSROOT)/usr/lib/aarch64-linux-gnu \
		-l$(ARM64_SYSROOT)/lib' \
		tools/package/deb.sh $(ARM64_BUILD) $(VERSION) --host-arch arm64 -Pcross --no-check-builddeps

arm64-image:
	$(ARM64_TOOL) image

arm64-qemu:
	tools/setup.sh qemu

# Downloads overlap with the build.
arm64-ready:
	tools/setup.sh cross demo bench
	$(MAKE) --no-print-directory -j$$(($$(nproc) + 2)) arm64 arm64-image arm64-qemu

test-arm64: root
	$(if $(filter full,$(ARM64_SET)),tools/setup.sh build && $(MAKE) $(IN_PARALLEL) deb-arm64)
	$(MAKE) --no-print-directory arm64-ready ARM64_GOALS='all $(ARM64_GOALS_$(ARM64_SET))'
	$(ARM64_TOOL) run --command 'CI=$(CI) tools/cross/test.sh $(ARM64_SET)'
	$(if $(filter full,$(ARM64_SET)),tools/setup.sh judge && \
		GUEST_BUILD=$(ARM64_BUILD) $(PYTEST) tests/live/guest/after_guest.py)

# What the guest's tests would otherwise compile for themselves, as it has no compiler.
JNI_HEADERS = $(dir $(firstword $(wildcard /usr/lib/jvm/*/include/jni.h)))
GUEST_LIBRARIES := $(BUILD)/tests/libscenes-signed.so $(BUILD)/tests/libscenes-bare.so
$(BUILD)/tests/libscenes-bare.so: TABLES = -fno-asynchronous-unwind-tables -fno-unwind-tables
$(GUEST_LIBRARIES): tests/workloads/scenes.c
	$(say) CC $<
	mkdir -p $(@D)
	$(CC) -O2 -shared -fPIC -mbranch-protection=standard $(TABLES) \
		-I$(JNI_HEADERS) -I$(JNI_HEADERS)linux -o $@ $<

guest-libraries: $(GUEST_LIBRARIES)

.SECONDEXPANSION:
unit-programs: $$(UNIT_PROGRAMS)
