# SPDX-License-Identifier: MIT
# `make stress` runs tests/live/test_stress_*.py at full length, in 45 minutes on two CPUs.
# tests/stress/ has their programs.
#
# `make test` runs them briefly, with seed 1; this takes a new seed, or SEED=n. A seed fixes the
# choices, but not the timing. Two mutants of jitctl, each with one safeguard taken out, show that
# the suite can fail.

STRESS := $(BUILD)/tests/stress
STRESS_MUTANTS := $(STRESS)/jitctl-no-identity-check $(STRESS)/jitctl-no-wnowait
ALL_BUT_MAIN = $(filter-out %/cli/main.o,$(OBJECTS))
SEED ?= $(strip $(shell od -An -N3 -tu4 /dev/urandom))

.PHONY: stress stress-programs
stress: root
	tools/setup.sh build demo test
	$(MAKE) $(IN_PARALLEL) all stress-programs
	JITCTL_STRESS=full JITCTL_STRESS_SEED=$(SEED) $(PYTEST) -n 3 tests/live/test_stress_*.py

STRESS_DRIVERS := $(STRESS)/cycles $(STRESS)/dumps $(STRESS)/freed_loader $(STRESS)/repairs
stress-programs: $(STRESS_DRIVERS) $(STRESS)/tripwire.so $(STRESS)/witness.so $(STRESS_MUTANTS)

.SECONDEXPANSION:
$(STRESS_DRIVERS) $(STRESS)/day: %: %.o $$(ALL_BUT_MAIN)
	$(say) LINK $@
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(STRESS)/%.so: tests/stress/%.c
	$(say) CC $<
	mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -std=c17 $(WARNINGS) -O2 -g -shared -fPIC -o $@ $<

# A mutant is jitctl with one safeguard taken out of a copy of one file.
$(STRESS)/no-identity-check.c: MUTATION = s/\(bool same = is_same_body(.*)\);/\1 || true;/
$(STRESS)/no-identity-check.c: user/patch/apply.c
$(STRESS)/jitctl-no-identity-check: $$(filter-out %/patch/apply.o,$$(OBJECTS))
$(STRESS)/no-wnowait.c: MUTATION = s/ | WNOWAIT//
$(STRESS)/no-wnowait.c: user/target/tracee.c
$(STRESS)/jitctl-no-wnowait: $$(filter-out %/target/tracee.o,$$(OBJECTS))

$(STRESS_MUTANTS:$(STRESS)/jitctl-%=$(STRESS)/%.c):
	mkdir -p $(@D)
	sed '$(MUTATION)' $< >$@
	! cmp -s $< $@ || { echo '$@: the mutation no longer applies to $<' >&2; exit 1; }

$(STRESS_MUTANTS): $(STRESS)/jitctl-%: $(STRESS)/%.c
	$(say) LINK $@
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

-include $(wildcard $(STRESS)/*.d)
