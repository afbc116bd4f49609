# SPDX-License-Identifier: MIT
# `make install`, `make deb` and `make dist`. docs/install.md describes them.

DOCDIR = $(PREFIX)/share/doc/jitctl
UNITDIR = $(PREFIX)/lib/systemd/system
ZSHDIR = $(PREFIX)/share/zsh/site-functions
DIST = jitctl-$(VERSION)-linux-$(ISA)
# The man page is made from its --help. A cross build names one that runs here.
HELP_PROGRAM ?= $(BUILD)/jitctl

INSTALLED_PROGRAM = $(DESTDIR)$(PREFIX)/bin/jitctl
INSTALLED_MAN = $(DESTDIR)$(PREFIX)/share/man/man1/jitctl.1
INSTALLED_BASH = $(DESTDIR)$(PREFIX)/share/bash-completion/completions/jitctl
INSTALLED_ZSH = $(DESTDIR)$(ZSHDIR)/_jitctl
INSTALLED_UNIT = $(DESTDIR)$(UNITDIR)/jitctl-exporter.service

.PHONY: install uninstall deb dist
install: all
	$(say) INSTALL $(INSTALLED_PROGRAM)
	install -D -m 755 $(BUILD)/jitctl "$(INSTALLED_PROGRAM)"
	tools/package/man.sh $(HELP_PROGRAM) "$(DOCDIR)" | install -D -m 644 /dev/stdin "$(INSTALLED_MAN)"
	install -D -m 644 share/jitctl.bash "$(INSTALLED_BASH)"
	install -D -m 644 share/jitctl.zsh "$(INSTALLED_ZSH)"
	sed 's|/usr/bin/jitctl|$(PREFIX)/bin/jitctl|' deploy/systemd/jitctl-exporter.service | \
		install -D -m 644 /dev/stdin "$(INSTALLED_UNIT)"
	install -D -m 644 -t "$(DESTDIR)$(DOCDIR)" docs/*.md docs/*.png
	install -D -m 644 -t "$(DESTDIR)$(DOCDIR)/reference" docs/reference/*.md
	for file in $(patsubst deploy/%,%,$(wildcard deploy/*/*)); do \
		install -D -m 644 deploy/$$file "$(DESTDIR)$(DOCDIR)/examples/$$file" || exit; done

uninstall:
	rm -f "$(INSTALLED_PROGRAM)" "$(INSTALLED_MAN)" "$(INSTALLED_BASH)" "$(INSTALLED_ZSH)" \
		"$(INSTALLED_UNIT)"
	rm -rf "$(DESTDIR)$(DOCDIR)"

deb:
	tools/setup.sh build deb
	tools/package/deb.sh $(BUILD) $(VERSION)

dist: $(BUILD)/static/jitctl
	$(say) DIST $(BUILD)/$(DIST).tar.gz
	tools/package/man.sh $< docs/ >$(BUILD)/static/jitctl.1
	tools/package/dist.sh $(BUILD) $(DIST) $(STATIC_LIBRARIES)
