# make          builds build/bin/leaktrail and build/lib/libleaktrail.so
# make test     runs the tests; TESTS passes arguments to pytest
# make check    runs the quick tests: under two minutes, and no virtual machine
# make unit     runs only the unit tests in C
# make debug    builds into build/debug a library that asserts its rules; GOALS=check tests it
# make lint     checks layers, format, lint and types
# make fuzz     runs each parser's fuzzer for SECONDS (default 600); it needs clang
# make bench    measures the cost; BENCH passes arguments to tools/bench
# make portable builds into build/portable against glibc 2.28, with a toolchain from conda-forge
# make dist     makes an archive and a wheel of that, in build/dist
# make matrix   runs the tests on other systems; SYSTEMS and TESTS pass arguments to tools/matrix
# make aarch64  cross-builds into build/aarch64
# make install  honours PREFIX and DESTDIR, as does make uninstall

VERSION := 0.1.0
PREFIX ?= /usr/local
BUILD ?= build

# A prefix from tools/toolchain takes the place of the system's compiler and libraries. Without root, tools/bootstrap
# leaves a link to one.
TOOLCHAIN ?= $(realpath build/toolchain)
ifneq ($(TOOLCHAIN),)
CC := $(TOOLCHAIN)/bin/gcc
PYTHON ?= $(TOOLCHAIN)/bin/python3
CUDA_HOME ?= $(TOOLCHAIN)/targets/$(shell uname -m)-linux
BPF ?=
export PATH := $(TOOLCHAIN)/bin:$(PATH)
endif

PYTHON ?= /usr/bin/python3
CFLAGS ?= -O2 -g
COMMA := ,
PROCESSOR := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))

# A family of hooks is built if its header is found. CUDA's directory has many others, so it is searched last.
CUDA_HOME ?= /usr/local/cuda
CUDA_FLAGS := -idirafter $(CUDA_HOME)/include
has_header = $(shell $(CC) $(CPPFLAGS) $(CUDA_FLAGS) -E -include $(1) -x c /dev/null >/dev/null 2>&1 && echo $(2))
FAMILIES ?= $(call has_header,infiniband/verbs.h,verbs) $(call has_header,rdma/rdma_cma.h,rdmacm) \
	$(call has_header,ucp/api/ucp.h,ucx) $(call has_header,rdma/fabric.h,libfabric) $(call has_header,cuda.h,cuda)
FAMILIES := $(strip $(FAMILIES))
ALL_FAMILIES := verbs rdmacm ucx libfabric cuda
LEFT_OUT := $(wildcard $(patsubst %,interpose/fabric/%*.c,$(filter-out $(FAMILIES),$(ALL_FAMILIES))))

# `run --bpf` is built if there are libbpf 1.0 and a clang for its programs. BPF= leaves it out.
CLANG ?= clang
PROBE_FLAGS := -target bpf -O2 -g -Wall -Wextra $(if $(WERROR),-Werror) -Ireport -ffile-prefix-map=$(CURDIR)=. \
	$(filter -I%,$(CPPFLAGS)) -idirafter /usr/include/x86_64-linux-gnu
BPF ?= $(and $(filter x86_64,$(PROCESSOR)),$(shell $(CLANG) -print-targets 2>/dev/null | grep -w bpfel),$(shell \
	$(CC) $(CPPFLAGS) -E -dM -include bpf/libbpf_version.h -x c /dev/null 2>/dev/null | grep 'LIBBPF_MAJOR_VERSION [1-9]'))
BPF := $(if $(BPF),yes)

COMMON_FLAGS := -std=c11 -D_GNU_SOURCE -Wall -Wextra -Wshadow -Wmissing-prototypes $(if $(WERROR),-Werror)
# Other models of thread-local storage may allocate.
# Hooks must have glibc's plain names, and the compiler must not turn one hook into a call to another.
LIBRARY_FLAGS := $(COMMON_FLAGS) -Iinterpose -fPIC -fvisibility=hidden -ftls-model=initial-exec -fasynchronous-unwind-tables \
	-U_FORTIFY_SOURCE -U_FILE_OFFSET_BITS -fno-builtin-malloc -fno-delete-null-pointer-checks \
	-fno-strict-aliasing -fdata-sections $(if $(filter cuda,$(FAMILIES)),$(CUDA_FLAGS))
COMMAND_FLAGS := $(COMMON_FLAGS) -Ireport -I. -DLT_VERSION='"$(VERSION)"' -DLT_FAMILIES='"$(strip libc $(FAMILIES) mpi python)"'
# The library runs inside other programs, so only the command is sanitized.
SANITIZERS := $(if $(SANITIZE),-O1 -fsanitize=address$(COMMA)undefined$(COMMA)fuzzer-no-link -fno-sanitize-recover=all)
COMMAND_FLAGS += $(SANITIZERS) $(if $(SANITIZE),-DLT_SANITIZED)
# From glibc 2.34 on, these are empty. Before, the functions behind some hooks are in them, so they are always loaded.
GLIBC_PARTS := -lpthread -ldl -lrt -lutil
# libstdc++ is there for its demangler.
COMMAND_LIBS := -ldw -lelf -ljansson -lyaml -lz -ldl -l:libstdc++.so.6 $(if $(BPF),-lbpf)
# In a conda prefix, iconv.h may be GNU libiconv's.
COMMAND_LIBS += $(shell $(CC) $(CPPFLAGS) $(CFLAGS) -E -dM -include iconv.h -x c /dev/null | grep -q _LIBICONV_VERSION && echo -liconv)

VERSIONS := $(wildcard interpose/os/$(PROCESSOR).map)
LIBRARY_SOURCES := $(filter-out $(LEFT_OUT),$(wildcard interpose/*.c interpose/*/*.c interpose/*/*/*.c))
COMMAND_SOURCES := $(filter-out report/kernel/%,$(wildcard report/*.c report/*/*.c)) \
	$(if $(BPF),$(filter-out %/absent.c,$(wildcard report/kernel/*.c)),report/kernel/absent.c)
LIBRARY_OBJECTS := $(LIBRARY_SOURCES:%.c=$(BUILD)/obj/%.o)
COMMAND_OBJECTS := $(COMMAND_SOURCES:%.c=$(BUILD)/obj/%.o)
ADAPTER := $(patsubst tools/%,share/leaktrail/%,$(wildcard tools/python/*/*.py tools/python/*.toml))
CMAKE := $(patsubst tools/cmake/%,lib/cmake/leaktrail/%,$(wildcard tools/cmake/*))
DOCS := $(addprefix share/doc/leaktrail/,LICENSE README.md $(wildcard docs/*.* docs/*/*))
# The man page is made from the command's help, so a cross build has it only if NATIVE names a native build's command.
NATIVE ?= $(if $(filter $(PROCESSOR),$(shell uname -m)),$(BUILD)/bin/leaktrail)
MAN_PAGE := share/man/man1/leaktrail.1
DATA := $(ADAPTER) $(CMAKE) $(DOCS) $(if $(NATIVE),$(MAN_PAGE)) include/leaktrail.h \
	share/bash-completion/completions/leaktrail
PROGRAMS := bin/leaktrail lib/libleaktrail.so
UNITS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/unit/*.c))

.PHONY: aarch64 portable dist matrix bench all check debug test unit sanitized fuzz lint install uninstall clean FORCE
.DELETE_ON_ERROR:
all: $(addprefix $(BUILD)/,$(PROGRAMS) $(DATA))

# Changes when the compiler, the flags or the families do.
SETTINGS := $(subst ',,$(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) $(LIBRARY_FLAGS) $(COMMAND_FLAGS))
$(BUILD)/obj/bpf: SETTINGS := $(BPF)
$(BUILD)/obj/settings $(BUILD)/obj/bpf: FORCE
	@mkdir -p $(@D)
	@echo '$(SETTINGS)' | cmp -s - $@ || echo '$(SETTINGS)' >$@

# An object's list of headers must hold however BUILD is spelled next time.
DEPENDS = -MMD -MP -MT '$$(BUILD)/obj/$(<:.c=.o)'
$(BUILD)/obj/interpose/%.o: interpose/%.c $(BUILD)/obj/settings
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) $(LIBRARY_FLAGS) $(DEPENDS) -c $< -o $@

$(BUILD)/obj/report/%.o: report/%.c $(BUILD)/obj/settings
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) $(COMMAND_FLAGS) $(DEPENDS) -c $< -o $@

# The assembler includes the page's parts, so the compiler does not list them.
$(filter $(BUILD)/obj/report/render/html%,$(COMMAND_OBJECTS)): $(wildcard report/render/html/*)

$(BUILD)/obj/probes.bpf: $(wildcard report/kernel/bpf/*) report/kernel/events.h
	@mkdir -p $(@D)
	$(CLANG) $(PROBE_FLAGS) -c report/kernel/bpf/probes.c -o $@

$(BUILD)/obj/report/kernel/watch.o: $(BUILD)/obj/probes.bpf
$(BUILD)/obj/report/kernel/watch.o: private COMMAND_FLAGS += -DLT_PROBES='"$(BUILD)/obj/probes.bpf"'

# Lazy binding would run the loader on the small stacks of fibres and signal handlers.
# Sorting puts the small variables on a few pages, apart from the large buffers, which spares each process page faults.
$(BUILD)/lib/libleaktrail.so: $(LIBRARY_OBJECTS) $(VERSIONS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,libleaktrail.so -Wl,-z,now,-z,defs,-z,nodelete \
		-Wl,--hash-style=gnu,--sort-section=alignment $(VERSIONS:%=-Wl,--version-script=%) $(LIBRARY_OBJECTS) \
		-Wl,--no-as-needed $(GLIBC_PARTS) -o $@

$(BUILD)/bin/leaktrail: $(COMMAND_OBJECTS) $(BUILD)/obj/bpf
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $(SANITIZERS) $(COMMAND_OBJECTS) $(COMMAND_LIBS) -o $@

$(BUILD)/fuzz/%: tests/fuzz/%.c tests/fuzz/fuzz.h $(filter-out %/main.o,$(COMMAND_OBJECTS))
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(COMMAND_FLAGS) -fsanitize=fuzzer $(filter-out %.h,$^) $(COMMAND_LIBS) -o $@

$(BUILD)/unit/report_%: tests/unit/report_%.c tests/unit/check.h $(filter-out %/main.o,$(COMMAND_OBJECTS))
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) $(COMMAND_FLAGS) $(LDFLAGS) $(filter-out %.h,$^) $(COMMAND_LIBS) -o $@

# From an archive, a test gets only the layers that it uses, and so no hooks.
$(BUILD)/obj/interpose.a: $(filter $(foreach layer,os core stack record kinds scan,$(BUILD)/obj/interpose/$(layer)/%),$(LIBRARY_OBJECTS))
	rm -f $@ && $(AR) rcT $@ $^

$(BUILD)/unit/interpose_%: tests/unit/interpose_%.c tests/unit/check.h $(BUILD)/obj/interpose.a
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) $(LIBRARY_FLAGS) $(LDFLAGS) $(filter-out %.h,$^) $(GLIBC_PARTS) -o $@

$(BUILD)/share/leaktrail/%: tools/%
	install -D -m 644 $< $@

$(BUILD)/lib/cmake/leaktrail/%: tools/cmake/%
	install -D -m 644 $< $@

$(BUILD)/include/%: interpose/%
	install -D -m 644 $< $@

$(BUILD)/share/doc/leaktrail/%: %
	install -D -m 644 $< $@

$(BUILD)/share/bash-completion/completions/leaktrail: tools/completion.bash
	install -D -m 644 $< $@

$(BUILD)/$(MAN_PAGE): $(NATIVE) $(wildcard tools/manual/*)
	@mkdir -p $(@D)
	tools/manual/make-page $(NATIVE) >$@

# The shell gets it as a variable, so that it may have any character. Not every shell expands the ~ in PREFIX=~/x.
install uninstall: export DESTINATION = \
	$(DESTDIR)$(if $(filter ~/%,$(firstword $(PREFIX))),$(subst ~/,$(HOME)/,$(PREFIX)),$(PREFIX))

# Each program finds the rest from where it really is. So if bin or lib is a link to elsewhere, it goes in libexec.
install: all
	for file in $(PROGRAMS); do \
		to=$$DESTINATION/$$file own=$$DESTINATION/libexec/$${file#*/}; \
		install -D -m 755 -- $(BUILD)/$$file "$$to" || exit; \
		[ "$${to%/*}/.." -ef "$$DESTINATION" ] || \
			{ install -D -m 755 -- $(BUILD)/$$file "$$own" && ln -sfr -- "$$own" "$$to"; } || exit; \
	done
	for file in $(DATA); do install -D -m 644 -- $(BUILD)/$$file "$$DESTINATION/$$file" || exit; done

uninstall:
	for file in $(PROGRAMS) $(addprefix libexec/,$(notdir $(PROGRAMS))) $(DATA); do \
		rm -f -- "$$DESTINATION/$$file" || exit; \
	done
	for own in share share/doc lib/cmake; do rm -rf -- "$$DESTINATION/$$own/leaktrail" || exit; done

IN_PARALLEL = $(shell $(PYTHON) -c 'import xdist; print("-n 2 --dist loadfile")' 2>/dev/null)

test: all $(UNITS)
	LEAKTRAIL_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -c tests/pytest.ini $(or $(TESTS),$(IN_PARALLEL) tests)

check: all $(UNITS)
	LEAKTRAIL_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -c tests/pytest.ini $(IN_PARALLEL) -m 'not slow' $(or $(TESTS),tests)

unit: $(UNITS)
	for program in $^; do $$program || exit; done

debug:
	$(MAKE) CPPFLAGS='$(CPPFLAGS) -DLT_DEBUG=1' BUILD=$(BUILD)/debug $(GOALS)

bench: all
	LEAKTRAIL_BUILD=$(abspath $(BUILD)) $(PYTHON) -B tools/bench $(BENCH)

aarch64:
	libraries=$$(tools/arm64-libraries) && $(MAKE) CC=aarch64-linux-gnu-gcc BUILD=$(BUILD)/aarch64 \
		CPPFLAGS="-isystem $$libraries/include" LDFLAGS="-L$$libraries/lib -Wl,-rpath-link,$$libraries/lib" $(GOALS)

portable:
	toolchain=$$(tools/toolchain dist) && $(MAKE) TOOLCHAIN="$$toolchain" FAMILIES='$(ALL_FAMILIES)' BUILD=$(BUILD)/unbundled && \
		tools/packaging/bundle "$$toolchain" $(BUILD)/unbundled $(BUILD)/portable

dist: portable
	tools/packaging/dist "$$(tools/toolchain dist)" $(BUILD)/portable $(VERSION) $(BUILD)/dist

matrix: portable
	tools/matrix $(BUILD)/portable $(SYSTEMS)

sanitized:
	$(MAKE) CC=clang CFLAGS='-O2 -g' SANITIZE=1 NATIVE= BUILD=$(BUILD)/sanitized all \
		$(patsubst tests/%.c,$(BUILD)/sanitized/%,$(wildcard tests/fuzz/*.c))

fuzz: sanitized
	tools/fuzz $(BUILD)/sanitized $(or $(SECONDS),600)

lint: export CUDA_FLAGS := $(if $(filter cuda,$(FAMILIES)),$(CUDA_FLAGS))
lint: export LIBRARY_FLAGS := $(LIBRARY_FLAGS)
lint: export COMMAND_FLAGS := $(COMMON_FLAGS) -Ireport -I. -DLT_VERSION="" -DLT_FAMILIES="" -DLT_PROBES=""
lint: export PROBE_FLAGS := $(PROBE_FLAGS)
lint:
	tools/lint
	$(MAKE) -j2 CC=clang CFLAGS=-O0 WERROR=1 BUILD=$(BUILD)/clang
	tools/check-layers . $(BUILD)/clang

clean:
	rm -rf $(BUILD)

-include $(LIBRARY_OBJECTS:.o=.d) $(COMMAND_OBJECTS:.o=.d)
