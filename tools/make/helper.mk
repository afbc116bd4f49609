# SPDX-License-Identifier: MIT
# The helper library, which the binary carries as helper.so.inc. It links against nothing, so it
# loads beside any C library. With an executable stack, loading it would undo the VM's guard pages.

GENERATED += $(BUILD)/generated/helper.so.inc

$(BUILD)/helper.so: helper/discard.c include/helper.h
	$(say) CC $<
	mkdir -p $(@D)
	$(CC) -std=c17 $(WARNINGS) -Iinclude -O2 -ffreestanding -fno-stack-protector -fPIC -shared \
		-nostdlib -s -Wl,--no-undefined,-z,noexecstack,-z,noseparate-code,-z,norelro -o $@ $<

$(BUILD)/generated/helper.so.inc: $(BUILD)/helper.so
	$(say) EMBED $<
	mkdir -p $(@D)
	od -An -v -tx1 $< | sed 's/ \(..\)/0x\1,/g' >$@
