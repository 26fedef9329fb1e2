# SPDX-License-Identifier: GPL-2.0
# Installing, the source tarball and the Debian packages. See Documentation/guide/install.md.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
INCLUDEDIR ?= $(PREFIX)/include
LIBDIR ?= $(PREFIX)/lib
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/pmusamp
COMPLETIONDIR ?= $(DATADIR)/bash-completion/completions

RELEASE := $(shell sed -n 's/.*PMUSAMP_RELEASE "\(.*\)"/\1/p' include/version.h)
TARBALL := $(BUILD)/pmusamp-$(RELEASE).tar.gz
MANUAL := $(wildcard README.md) $(shell find Documentation -type f)
KERNEL_RELEASE = $(shell cut -d'"' -f2 $(KDIR)/include/generated/utsrelease.h)
INSTALLED_MODULE = /lib/modules/$(KERNEL_RELEASE)/updates/pmusamp.ko

SONAME := libpmusamp.so.1

.PHONY: manpages install uninstall kernel-headers modules_install modules_uninstall dist deb

# Made now if they can be, so that "sudo make install" leaves no files of root's in the tree.
all: $(BUILD)/lib/$(SONAME) $(BUILD)/pmusamp.bash $(if $(shell command -v help2man),manpages)

manpages: $(BUILD)/man/pmusamp.1

$(BUILD)/man/pmusamp.1: $(BUILD)/pmusamp scripts/manpages
	@command -v help2man >/dev/null || { echo "help2man is missing: run 'make deps'." >&2; exit 1; }
	@echo "  MAN     $(@D)"
	@$(RM) -r $(@D)
	@scripts/manpages $< $(@D)

$(BUILD)/pmusamp.bash: $(BUILD)/pmusamp completion/pmusamp.bash scripts/options
	@echo "  GEN     $@"
	@options=$$(scripts/options $<) && \
		printf "\n_pmusamp_options='%s'\n" "$$options" | cat completion/pmusamp.bash - >$@

lab-programs: $(BUILD)/lib/$(SONAME)

$(BUILD)/lib/$(SONAME): lib/region.c include/pmusamp/region.h
	@mkdir -p $(@D)
	@echo "  CC      $@"
	@$(CC) $(WARNINGS) $(WERROR) -Iinclude $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -fPIC -shared \
		-Wl,-soname,$(SONAME) -o $@ $<
	@ln -sf $(SONAME) $(@D)/libpmusamp.so

# A shell does not expand the ~ of PREFIX=~/x for every make, and quotes would keep it.
expanded = $(if $(filter ~/%,$1),$(HOME)$(1:~%=%),$1)
destination = "$(DESTDIR)$(call expanded,$1)"

install: tool manpages $(BUILD)/pmusamp.bash $(BUILD)/lib/$(SONAME)
	install -D -m 755 $(BUILD)/pmusamp $(call destination,$(BINDIR))/pmusamp
	install -D -m 644 -t $(call destination,$(MANDIR))/man1 $(BUILD)/man/*.1
	install -D -m 644 $(BUILD)/pmusamp.bash $(call destination,$(COMPLETIONDIR))/pmusamp
	install -D -m 644 -t $(call destination,$(INCLUDEDIR))/linux include/uapi/linux/pmusamp.h
	install -D -m 644 -t $(call destination,$(INCLUDEDIR))/pmusamp include/pmusamp/region.h
	install -D -m 644 -t $(call destination,$(LIBDIR)) $(BUILD)/lib/$(SONAME)
	ln -sf $(SONAME) $(call destination,$(LIBDIR))/libpmusamp.so
	printf '%s\n' 'Name: pmusamp' 'Description: Markers of regions. C and C++ need only the header' \
		'Version: $(RELEASE)' 'Cflags: -I"$(call expanded,$(INCLUDEDIR))"' \
		'Libs: -L"$(call expanded,$(LIBDIR))" -lpmusamp' | \
		install -D -m 644 /dev/stdin $(call destination,$(LIBDIR))/pkgconfig/pmusamp.pc
	@test -n "$(DESTDIR)" || test "$$(id -u)" != 0 || test "$(PREFIX)" != /usr/local || /sbin/ldconfig
	@for file in $(MANUAL); do \
		install -D -m 644 $$file $(call destination,$(DOCDIR))/$$file || exit; \
	done
	@echo "Installed the tool and its manual. 'make modules_install' installs the module."

uninstall:
	$(RM) $(call destination,$(BINDIR))/pmusamp $(call destination,$(COMPLETIONDIR))/pmusamp
	$(RM) $(call destination,$(MANDIR))/man1/pmusamp.1 $(call destination,$(MANDIR))/man1/pmusamp-*.1
	$(RM) $(call destination,$(INCLUDEDIR))/linux/pmusamp.h
	$(RM) -r $(call destination,$(INCLUDEDIR))/pmusamp
	$(RM) $(foreach file,$(SONAME) libpmusamp.so pkgconfig/pmusamp.pc,$(call destination,$(LIBDIR))/$(file))
	@$(RM) $(foreach file,$(MANUAL),$(call destination,$(DOCDIR))/$(file))
	@test ! -d $(call destination,$(DOCDIR)) || find $(call destination,$(DOCDIR)) -type d -empty -delete

kernel-headers:
	@test -e $(KDIR)/include/generated/utsrelease.h || { echo "There are no kernel headers in $(KDIR):" \
		"install linux-headers-$$(uname -r), or name them with KDIR=." >&2; exit 1; }

# Kbuild's own target skips depmod with Debian's headers, which have no System.map.
modules_install: kernel-headers module
	install -D -m 644 $(MODULE_DIR)/pmusamp.ko "$(DESTDIR)$(INSTALLED_MODULE)"
	$(if $(DESTDIR),,depmod $(KERNEL_RELEASE))

modules_uninstall: kernel-headers
	$(RM) "$(DESTDIR)$(INSTALLED_MODULE)"
	$(if $(DESTDIR),,depmod $(KERNEL_RELEASE))

DISTRIBUTED := .ci .clang-tidy .flake8 .gitignore COPYING Documentation Kbuild LICENSES Makefile \
	$(wildcard *.md) completion debian dkms.conf include lib module scripts tests user
LEFTOVERS := '*.o' '*.mod' '.*.cmd' '.*.d' probed.h __pycache__ '*~' 'pmusamp.data*'

dist:
	@mkdir -p $(BUILD)
	@echo "  TAR     $(TARBALL)"
	@tar -czf $(TARBALL) --sort=name --owner=0 --group=0 --numeric-owner --mode=go-w,a+rX \
		--transform='s|^|pmusamp-$(RELEASE)/|S' $(LEFTOVERS:%=--exclude=%) $(DISTRIBUTED)

# From the tarball, so that debhelper writes nothing among the sources.
deb: dist
	@scripts/deps build deb
	$(RM) -r $(BUILD)/deb $(BUILD)/pmusamp*.deb
	mkdir $(BUILD)/deb
	tar -xf $(TARBALL) -C $(BUILD)/deb
	cd $(BUILD)/deb/pmusamp-$(RELEASE) && \
		env -u MAKEFLAGS -u MAKELEVEL -u BUILD dpkg-buildpackage --build=binary --no-sign
	cp $(BUILD)/deb/*.deb $(BUILD)
