# make            installs missing packages, and builds into target/release
# make demo       does that, and runs an example through the ICD loader
# make test       installs missing packages, builds, and runs the tests
# make lint       checks the formatting and lints of the Rust, Python and shell sources
# make install    installs under PREFIX; `make uninstall` takes it away
# make dist       makes a wheel, a conda package, a tarball, a .deb and an .rpm in target/dist
# make wheel      makes only the first
# make check-dist makes them all, and runs a kernel from each; `make check-wheel` does so for the wheel
# make check-git-url  has pip build the last commit from its git URL, and runs a kernel from that
# make test-aarch64   cross-builds for AArch64, and runs the tests under qemu

CARGO ?= cargo
PYTHON ?= python3
# Tests run with debug assertions and overflow checks. `make test PROFILE=release` tests what ships.
PROFILE ?= dev

# Without root the default is an install for this user alone.
SYSTEM_WIDE := $(or $(DESTDIR),$(filter 0,$(shell id -u)))
PREFIX ?= $(if $(SYSTEM_WIDE),/usr/local,$(HOME)/.local)
VENDORS ?= $(if $(SYSTEM_WIDE),,$(PREFIX))/etc/OpenCL/vendors
INSTALL := PREFIX="$(PREFIX)" VENDORS="$(VENDORS)" DESTDIR="$(DESTDIR)" packaging/install

LLVM_PACKAGES := llvm-22-dev clang-22 libclang-22-dev libclang-cpp22-dev
BUILD_PACKAGES := gcc g++ pkg-config libzstd-dev ocl-icd-opencl-dev
# PoCL is for the bridge's tests. This package of it does not register with the ICD loader.
TEST_PACKAGES := clinfo gdb libhwloc-dev libpocl2 openmpi-bin libopenmpi-dev python3-venv shellcheck
DIST_PACKAGES := lintian rpm

# One cache of the built-in library's bitcode for all profiles, and for clippy.
export CLUTCH_BUILTINS_CACHE ?= $(CURDIR)/target/builtins-cache

VENV := target/venv
# Runs a command with the packages that were unpacked for want of root, if there are any.
WITH := packaging/with-packages
TEST := $(WITH) $(CARGO) test --profile $(PROFILE) --locked --no-fail-fast
IGNORED := $(TEST) --test e2e -- --ignored

.PHONY: all demo test lint install uninstall dist wheel tree packages test-packages clean
.PHONY: check-dist check-wheel check-git-url test-aarch64
.NOTPARALLEL:

all: packages
	$(WITH) $(CARGO) build --release --locked

demo: all
	$(WITH) $(CC) -O2 -o target/release/dot-product examples/c/dot_product.c -lOpenCL
	$(WITH) target/release/clutch run -- target/release/dot-product

# `cargo test` builds no shared library. With --all-targets the build resolves features as the tests
# do, so nothing is compiled twice. Tests that need what no package gives are marked as ignored, and
# run afterwards if the machine has it.
test: test-packages $(VENV)/ready
	$(WITH) $(CARGO) build --profile $(PROFILE) --locked --all-targets
	$(TEST)
	[ "$$(nproc)" = 1 ] || $(IGNORED) sub_devices_keep_to_their_own_processors
	! $(WITH) gdb -batch -nx -ex run true 2>&1 | grep -q 'exited normally' || $(IGNORED) debugger::
	[ ! -e /dev/nvidiactl ] || $(IGNORED) ::gpu cuda::hardware the_machines_own_devices

lint: test-packages $(VENV)/ready
	$(CARGO) fmt --all --check
	$(CARGO) fmt --check --manifest-path examples/rust/Cargo.toml
	$(CARGO) fmt --check --manifest-path examples/drivers/rust/Cargo.toml
	$(CARGO) fmt --check --manifest-path examples/drivers/accelerator/Cargo.toml
	$(WITH) $(CARGO) clippy --locked --all-targets -- -D warnings
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/ruff check
	$(VENV)/bin/mypy
	$(WITH) shellcheck .ci/run tests/*-check $$(grep -l -d skip '^#!/bin/sh' packaging/*)

# Under sudo, cargo is usually not on the path, and would leave files that only root can remove.
install: $(if $(SUDO_USER),,all)
	@test -f target/release/libclutch.so || { echo "Run make first, without sudo" >&2; exit 1; }
	@$(INSTALL) target/release

uninstall:
	@$(INSTALL) --remove

# What every package holds.
TREE := target/portable/tree
DIST_VENV := target/dist-venv

tree:
	packaging/build-portable
	mkdir -p target/dist

wheel: tree $(DIST_VENV)/ready
	PYTHON=$(DIST_VENV)/bin/python packaging/make-wheel $(TREE) target/toolchain target/dist

dist: wheel
	@packaging/get-packages $(DIST_PACKAGES)
	packaging/make-tarball $(TREE) target/dist
	packaging/make-conda $(TREE) target/toolchain target/dist
	packaging/make-deb $(TREE) target/dist
	$(WITH) packaging/make-rpm $(TREE) target/dist

check-wheel: wheel
	$(DIST_VENV)/bin/auditwheel show target/dist/*.whl | tr '\n' ' ' | grep -Eq 'following platform tag: +"manylinux_2_(17|2[0-8])_'
	[ "$$(stat -c %s target/dist/*.whl)" -le 60000000 ]
	$(WITH) tests/pip-check $(CURDIR)/target/dist/*.whl

check-dist: dist check-wheel
	$(WITH) tests/dist-check target/dist target/toolchain

check-git-url:
	$(WITH) tests/pip-check "git+file://$(CURDIR)"

test-aarch64: packages
	@packaging/get-packages g++-aarch64-linux-gnu qemu-user
	tests/aarch64-check

$(DIST_VENV)/ready:
	@packaging/get-packages python3-venv
	$(WITH) $(PYTHON) -m venv --clear $(DIST_VENV)
	$(DIST_VENV)/bin/pip install --quiet --disable-pip-version-check auditwheel wheel
	touch $@

packages:
	@packaging/get-llvm $(LLVM_PACKAGES)
	@packaging/get-packages $(BUILD_PACKAGES)

test-packages: packages
	@packaging/get-packages $(TEST_PACKAGES)

$(VENV)/ready: tests/requirements.txt examples/python/requirements.txt | test-packages
	$(PYTHON) -m venv --clear $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r tests/requirements.txt
	touch $@

clean:
	rm -rf target
