# SPDX-License-Identifier: MIT
# `make static` links the objects of build/jitctl again, as build/static/jitctl. It takes Debian 12.
#
# Zydis has no static library there, and those of libcurl and libmicrohttpd need libraries that have
# none. So Debian's sources of the three are fetched, checked by apt, and compiled in about 40 CPU
# seconds. That is repeated when the host's -dev package of one changes. STATIC_CACHE keeps them,
# and the environment's DEBIAN_MIRROR and DEBIAN_SECURITY_MIRROR say where they come from.
#
# Users' names come from /etc/passwd and then /usr/bin/getent, which knows those of SSSD or systemd.

STATIC_CACHE ?= $(if $(filter 0,$(shell id -u)),/var/cache/jitctl/static,$(abspath $(BUILD))/static)
# What Debian has no fitting static library of, built from its sources by tools/static/.
STATIC_LIBRARIES = $(STATIC_CACHE)/libraries
STATIC_MODULES = $(filter-out libcurl libmicrohttpd,$(MODULES)) openssl
STATIC_LDLIBS = -L$(STATIC_LIBRARIES) -lcurl -lmicrohttpd -lZydis -liberty \
	$(shell $(PKG_CONFIG) --static --libs $(STATIC_MODULES)) -lm
# What tools/static/glibc.c stands in for.
STATIC_WRAPPED := __libc_dlopen_mode dlopen getpwuid setlocale

.PHONY: static static-libraries
static: $(BUILD)/static/jitctl

static-libraries:
	tools/setup.sh dist
	PYTHONPATH=tools $(PYTHON) -m static $(STATIC_LIBRARIES)

# It is always linked again, since any of the host's libraries may have had an update.
$(BUILD)/static/jitctl: $(BUILD)/tools/static/glibc.o static-libraries
	$(say) LINK $@
	mkdir -p $(@D)
	tools/static/link.sh $@ $(CC) $(ALL_CFLAGS) $(LDFLAGS) $(STATIC_WRAPPED:%=-Wl,--wrap=%) \
		$(filter %.o,$^) $(STATIC_LDLIBS)
