# SPDX-License-Identifier: MIT
# Each tests/fuzz/*.c is a program that a live test runs against a real JVM, under the sanitizers.

FUZZERS := $(basename $(wildcard tests/fuzz/*.c))

.PHONY: fuzzers
fuzzers:
	$(MAKE) $(IN_PARALLEL) -s $(FUZZERS:%=$(BUILD)/asan/%) BUILD=$(BUILD)/asan CFLAGS='-O1 -g' \
		SANITIZE='-fsanitize=address,undefined -fno-sanitize-recover=all'

$(FUZZERS:%=$(BUILD)/%): %: %.o $(BUILD)/libjitctl.a
	$(say) LINK $@
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

-include $(wildcard $(BUILD)/tests/fuzz/*.d)
