# SPDX-License-Identifier: MIT
# The goals that arm64.mk and s390x.mk share. Each gives NAME_PACKAGES, _TOOL, _ENV and _GOALS, and
# a goal NAME-ready that makes all that its guest needs.

CROSS := arm64 s390x
UPPER_arm64 := ARM64
UPPER_s390x := S390X

# In a recipe below, `$(call own,TOOL)` is $(ARM64_TOOL) or $(S390X_TOOL).
own = $($(UPPER_$*)_$(1))

# For an ISA and its sysroot.
cross_env = CC='$(CLANG) --target=$(1)-linux-gnu --sysroot=$(2)' AR=$(1)-linux-gnu-ar \
	PKG_CONFIG=pkg-config PKG_CONFIG_SYSROOT_DIR=$(2) \
	PKG_CONFIG_LIBDIR=$(2)/usr/lib/$(1)-linux-gnu/pkgconfig

.PHONY: $(CROSS) $(CROSS:%=%-sysroot) $(CROSS:%=%-ready) $(CROSS:%=run-%)
$(CROSS:%=%-sysroot): %-sysroot:
	tools/setup.sh $(call own,PACKAGES)
	$(call own,TOOL) sysroot

$(CROSS): %: %-sysroot
	+$(call own,ENV) $(MAKE) $(IN_PARALLEL) BUILD=$(BUILD)/$* $(call own,GOALS)

$(CROSS:%=run-%): export GUEST_COMMAND = $(value COMMAND)
$(CROSS:%=run-%): run-%: %-ready
	$(call own,TOOL) run --command "$$GUEST_COMMAND"
