# SPDX-License-Identifier: MIT
# The cross build for IBM Z, and the emulated guest that tests it. tools/cross/__init__.py has more.

S390X_CACHE ?= /var/cache/jitctl/s390x
S390X_BUILD = $(BUILD)/s390x
S390X_SYSROOT = $(S390X_CACHE)/sysroot
S390X_PACKAGES = cross cross-s390x
S390X_TOOL = S390X_CACHE=$(S390X_CACHE) PYTHONPATH=tools $(PYTHON) -m cross s390x \
	--build $(S390X_BUILD)
S390X_ENV = $(call cross_env,s390x,$(S390X_SYSROOT)) \
	BPFTOOL='qemu-s390x -L $(S390X_SYSROOT) $(S390X_SYSROOT)/usr/sbin/bpftool'
S390X_GOALS ?= all

.PHONY: test-s390x
s390x-ready: s390x
	tools/setup.sh demo bench qemu-s390x
	$(S390X_TOOL) image

test-s390x: root
	$(MAKE) --no-print-directory s390x-ready S390X_GOALS='all unit-programs stress-programs'
	$(S390X_TOOL) run --command 'CI=$(CI) tools/cross/test.sh s390x'
	tools/setup.sh judge
	GUEST_BUILD=$(S390X_BUILD) $(PYTEST) tests/live/guest/after_guest.py
