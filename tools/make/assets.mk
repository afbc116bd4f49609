# SPDX-License-Identifier: MIT
# What the binary carries. A file user/*/assets/NAME becomes NAME.inc, the initialiser of a string:
#     static const char script[] = {
#     #include "flame.js.inc"
#     };

ASSETS := $(wildcard user/*/assets/*)
GENERATED += $(patsubst %,$(BUILD)/generated/%.inc,$(notdir $(ASSETS)))

define embed
$(BUILD)/generated/$(notdir $(1)).inc: $(1)
	$$(say) EMBED $$<
	mkdir -p $$(@D)
	od -An -v -tx1 $$< | sed "s/ \(..\)/'\\\\x\1',/g" >$$@
	echo 0 >>$$@
endef
$(foreach asset,$(ASSETS),$(eval $(call embed,$(asset))))

PROTOS := $(wildcard user/*/*.proto)
GENERATED += $(patsubst %.proto,$(BUILD)/generated/%.pb-c.h,$(notdir $(PROTOS)))
OBJECTS += $(patsubst %.proto,$(BUILD)/generated/%.pb-c.o,$(notdir $(PROTOS)))

vpath %.proto $(dir $(PROTOS))
$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: %.proto
	$(say) PROTO $<
	mkdir -p $(@D)
	protoc-c --proto_path=$(<D) --c_out=$(@D) $<

$(BUILD)/generated/%.pb-c.o: $(BUILD)/generated/%.pb-c.c
	$(say) CC $<
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -c -o $@ $<
