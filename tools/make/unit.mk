# SPDX-License-Identifier: MIT
# Unit tests: each tests/unit/test_*.c is a cmocka program. The other files there are shared by all.
# Those in tests/unit/ISA/ run only on that ISA.
#
# Those that load BPF programs need root. Random tests have fixed seeds; for test_read.c,
# JITCTL_FUZZ_ROUNDS and SEED change that. test_model_*.c run on random histories of a modelled JVM.

UNIT_PROGRAMS := $(patsubst %.c,$(BUILD)/%,\
	$(filter-out $(OTHER_ISA_FILES),$(wildcard tests/unit/test_*.c tests/unit/$(ISA)/test_*.c)))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,\
	$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))

.PHONY: unit unit-sanitized unit-tsan
unit: $(UNIT_PROGRAMS)
	for program in $^; do G_SLICE=always-malloc $(UNIT_RUNNER) $$program || exit; done

unit-sanitized:
	$(MAKE) --no-print-directory unit BUILD=$(BUILD)/asan CFLAGS='-O1 -g' \
		SANITIZE='-fsanitize=address,undefined -fno-sanitize-recover=all'

# The live tests run the coordinator in this build of the program too.
unit-tsan:
	$(MAKE) --no-print-directory all unit BUILD=$(BUILD)/tsan CFLAGS='-O1 -g' \
		SANITIZE=-fsanitize=thread UNIT_PROGRAMS=$(BUILD)/tsan/tests/unit/test_dispatcher \
		UNIT_RUNNER='setarch --addr-no-randomize'

.SECONDEXPANSION:
$(BUILD)/libjitctl.a: $$(filter-out %/cli/main.o,$$(OBJECTS)) $(UNIT_SUPPORT)
	$(say) AR $@
	rm -f $@
	$(AR) qcsT $@ $^

$(UNIT_PROGRAMS): %: %.o $(BUILD)/libjitctl.a
	$(say) LINK $@
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS) -lcmocka

$(BUILD)/tests/unit/test_words_aarch64 $(BUILD)/tests/unit/test_decoding_s390x: LDLIBS += -lunicorn

# What tests/unit/model.c stands in for.
MODELLED := clock_now clock_sleep thread_cpu_time target_cpu_time audit_log \
	stop_possible stop_run stop_write
$(BUILD)/tests/unit/test_model_%: LDLIBS += $(MODELLED:%=-Wl,--wrap=%)

$(BUILD)/tests/unit/test_follow: LDLIBS += -Wl,--wrap=clock_now,--wrap=watch_for,--wrap=repairer_take_back
