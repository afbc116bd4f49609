# SPDX-License-Identifier: MIT
# Tests of what is shipped, in emulated x86-64 guests with no network. CI runs none of them.
#
# - test-debian11: the tarball in Debian 11's root on the host's kernel, then on its Linux 5.10.
# - test-deploy: the package, and the image under Podman and containerd, on Debian 12's Linux 6.1.
#   The host's own containers are not touched.
# - run-amd64 DEBIAN=11 COMMAND='...': one command, whose build/ is the host's build/amd64/.
#
# The systems are cached in /var/cache/jitctl/amd64, or in the environment's AMD64_CACHE. QEMU_FLAGS
# and DEBIAN_MIRROR are as in tools/cross/.

DEBIAN ?= 12
AMD64_BUILD = $(BUILD)/amd64
AMD64_TOOL = PYTHONPATH=tools $(PYTHON) -m amd64 --build $(AMD64_BUILD)
GUEST_TESTS = tests/live/guest

.PHONY: amd64-ready run-amd64 test-debian11 test-deploy
amd64-ready: root
	tools/setup.sh build demo bench amd64
	mkdir -p $(AMD64_BUILD)

run-amd64: export AMD64_COMMAND = $(value COMMAND)
run-amd64: amd64-ready
	$(AMD64_TOOL) run --debian $(DEBIAN) --command "$$AMD64_COMMAND"

test-debian11: amd64-ready
	$(MAKE) $(IN_PARALLEL) dist
	cp $(BUILD)/$(DIST).tar.gz $(AMD64_BUILD)/jitctl.tar.gz
	$(AMD64_TOOL) chroot --debian 11 --command \
		'tools/amd64/test.sh tarball $(GUEST_TESTS)/test_debian11.py'
	$(AMD64_TOOL) run --debian 11 --command 'tools/amd64/test.sh tarball \
		$(addprefix $(GUEST_TESTS)/,test_debian11.py test_old_kernel.py test_systemd.py) \
		-k "not package"'

test-deploy: amd64-ready
	tools/setup.sh image
	$(MAKE) --no-print-directory deb
	cp $(BUILD)/jitctl_$(VERSION)_amd64.deb $(AMD64_BUILD)/jitctl.deb
	$(AMD64_TOOL) container
	$(AMD64_TOOL) run --debian 12 --command 'tools/amd64/test.sh package \
		$(addprefix $(GUEST_TESTS)/,test_containers.py test_systemd.py)'
