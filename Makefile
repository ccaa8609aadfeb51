# The commands that people type. CMake does the building.
#
# Plain `make` installs nothing. The other targets first install what they lack, and say so: Debian
# packages with apt, Python packages into .venv, and object stores into build/. ARGS goes to pytest
# or to the benchmarks:
#
#   make test-python ARGS='-k writer' BUILD=build/asan
#   make fuzz TARGETS='avro rest' SECONDS=60
#   make bench ARGS='probe row --rows 2000000'

PREFIX ?= /usr/local
VENV ?= .venv
JOBS ?= $(shell nproc)
BUILD = build
SECONDS = 600
PYTHON = $(VENV)/bin/python

BUILD_PACKAGES = gcc libc6-dev cmake ninja-build pkg-config libzstd-dev libsnappy-dev liblz4-dev \
                 libdeflate-dev libbrotli-dev libjansson-dev libsqlite3-dev libxxhash-dev \
                 libcurl4-openssl-dev libssl-dev libexpat1-dev libyaml-dev libpq-dev \
                 libmicrohttpd-dev libstemmer-dev libutf8proc-dev zlib1g-dev
TEST_PACKAGES = libcmocka-dev openssl python3-dev curl mandoc zsh fish g++
ICEBERG_SPARK = org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.12.0
SQLITE_JDBC = org.xerial:sqlite-jdbc:3.50.3.0
POSTGRES_JDBC = org.postgresql:postgresql:42.7.8
MAVEN = mvn --batch-mode --quiet -Dmdep.stripVersion \
        org.apache.maven.plugins:maven-dependency-plugin:3.8.1
C_FILES = $(shell find include src cli server python examples tests bench -name '*.[ch]')

OPTIONS_build/asan = -DICEPIN_SANITIZE=address,undefined
OPTIONS_build/coverage = -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS="-Og --coverage"
OPTIONS_build/tsan = -DICEPIN_SANITIZE=thread
OPTIONS_build/fuzz = -DICEPIN_SANITIZE=address,undefined,fuzzer-no-link -DCMAKE_C_COMPILER=clang
LINT_OPTIONS = -DICEPIN_TESTS=ON -DICEPIN_BENCH=ON -DICEPIN_WERROR=ON
# A new build folder gets Ninja if there is one. An old folder keeps its generator.
GENERATOR = $$(command -v ninja >/dev/null && echo Ninja || echo Unix Makefiles)
# $(call configure,FOLDER,OPTIONS), and likewise compile
configure = CMAKE_GENERATOR="$(GENERATOR)" cmake -S . -B $(1) --log-level=WARNING \
            -DICEPIN_TESTS=OFF -DICEPIN_BENCH=OFF -DICEPIN_PYTHON=OFF $(OPTIONS_$(1)) $(2)
compile = $(call configure,$(1),$(2)) && cmake --build $(1) --parallel $(JOBS)
# ThreadSanitizer cannot start where the kernel randomises too many bits of an address.
FIXED_ADDRESSES = $(shell setarch -R true 2>/dev/null && echo setarch -R)
# The analyzer's heap is large, and faster to walk in huge pages.
HUGE_PAGES = GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=67108864
CTEST = ctest --output-on-failure --no-tests=error --parallel $(JOBS) --test-dir
PYTEST = PYTHONDONTWRITEBYTECODE= ICEPIN_BUILD=$(BUILD) $(PYTHON) -m pytest
# One more than the cores, since tests also wait. ARGS='-n 0' runs them in one process.
WORKERS = -n $(shell expr $(JOBS) + 1) --maxprocesses 8 --dist worksteal

# No test or benchmark may ask a cloud's metadata address: these turn off AWS's, Google's and Azure's.
export AWS_EC2_METADATA_DISABLED = true
export NO_GCE_CHECK = true
export AZURE_TOKEN_CREDENTIALS = dev

MAKEFLAGS += --no-print-directory
.NOTPARALLEL:
.PHONY: all deps stores python demo test test-build test-c test-python test-install test-slow \
        test-sanitizers test-interop fuzz coverage lint lint-python lint-deps lint-c \
        lint-warnings lint-tidy format bench install clean

all:
	$(call compile,build)

deps:
	@scripts/install-packages $(BUILD_PACKAGES)

# The servers that stand in for S3, Google Cloud Storage and Azure.
stores:
	@scripts/install-seaweedfs
	@scripts/install-fake-gcs-server
	@scripts/install-azurite

python: deps
	@scripts/install-packages python3-dev
	$(call compile,build,-DICEPIN_PYTHON=ON)

# The compiler is heard only if it fails.
demo: deps $(VENV)/.demo
	@scripts/install-packages python3-dev
	@echo "Building icepin ..."
	@log=$$($(MAKE) python 2>&1) || { echo "$$log"; exit 1; }
	@PYTHONPATH=build/python $(PYTHON) -m scripts.demo

test: test-c test-python test-install

# pip works while the compiler does.
test-build: deps
	@scripts/install-packages $(TEST_PACKAGES) python3 python3-venv
	@$(MAKE) --silent $(VENV)/.test & \
	    $(call compile,$(BUILD),-DICEPIN_TESTS=ON); built=$$?; wait $$! && exit $$built

test-c: test-build
	$(CTEST) $(BUILD) --label-exclude slow

test-python: test-build
	$(PYTEST) $(WORKERS) tests/python --ignore tests/python/install -m 'not slow' $(ARGS)

# Alone, since `make install` configures again the build that the other tests are using.
test-install: test-build
	$(PYTEST) tests/python/install

# What `make test` leaves out.
test-slow: test-build
	$(CTEST) $(BUILD) --label-regex slow
	$(PYTEST) $(WORKERS) tests/python -m slow $(ARGS)

test-sanitizers: deps
	@scripts/install-packages libcmocka-dev
	$(call compile,build/asan,-DICEPIN_TESTS=ON) --target c_tests
	$(CTEST) build/asan
	$(call compile,build/tsan,-DICEPIN_TESTS=ON) --target c_tests
	$(FIXED_ADDRESSES) $(CTEST) build/tsan

test-interop: deps stores $(VENV)/.interop
	@scripts/install-packages libcmocka-dev openjdk-17-jdk-headless maven postgresql python3-dev git \
	    ccache
	$(MAVEN):copy -Dartifact=$(ICEBERG_SPARK) -DoutputDirectory=build/jars
	$(MAVEN):copy -Dartifact=$(SQLITE_JDBC) -DoutputDirectory=build/jars
	$(MAVEN):copy -Dartifact=$(POSTGRES_JDBC) -DoutputDirectory=build/jars
	$(MAVEN):copy-dependencies --file tests/interop/rest_server/pom.xml \
	    -DoutputDirectory=$(CURDIR)/build/rest-jars
	$(MAVEN):copy-dependencies --file tests/interop/rest_kit/pom.xml \
	    -DoutputDirectory=$(CURDIR)/build/kit-jars
	$(call compile,$(BUILD),-DICEPIN_TESTS=ON)
	$(PYTEST) -n 2 --dist loadgroup tests/interop $(ARGS)

fuzz: deps $(VENV)/.test
	@scripts/install-packages clang libclang-rt-dev llvm libcmocka-dev python3-dev
	$(call compile,build/fuzz,-DICEPIN_TESTS=ON) --target fuzzers
	PYTHONPATH=tests/python $(PYTHON) tests/fuzz/seeds.py build/fuzz/tests/fuzz/fuzz_make_tables \
	    build/fuzz/corpus
	@tests/fuzz/run build/fuzz $(SECONDS) $(TARGETS)

# Of the lines of src/, by `make test test-slow`. The threads' counts race, which loses no line.
coverage: $(VENV)/.coverage
	rm -rf build/coverage
	$(MAKE) test-c test-python test-slow BUILD=build/coverage
	$(PYTHON) -m gcovr build/coverage --filter src/ -j $(JOBS) --txt --fail-under-line 90 \
	    --gcov-ignore-parse-errors=negative_hits.warn --gcov-suspicious-hits-threshold=0

lint: lint-python lint-c

lint-python: $(VENV)/.lint
	$(PYTHON) -m ruff check
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m mypy
	$(PYTHON) -m scripts.check_layers

lint-deps: deps
	@scripts/install-packages clang-format clang-tidy libclang-rt-dev libcmocka-dev liblmdb-dev \
	    python3-dev ccache

lint-c: lint-warnings lint-tidy

# The tests then use the same build, which keeps treating warnings as errors.
lint-warnings: lint-deps
	@clang-format --dry-run --Werror $(C_FILES)
	$(call compile,build,$(LINT_OPTIONS))

lint-tidy: lint-deps
	$(call configure,build/lint,$(LINT_OPTIONS))
	@printf '%s\n' $(filter %.c,$(C_FILES)) | $(HUGE_PAGES) xargs -n 1 -P $(JOBS) \
	    clang-tidy -p build/lint --quiet --extra-arg=-fno-caret-diagnostics

format: $(VENV)/.lint
	@scripts/install-packages clang-format
	@clang-format -i $(C_FILES)
	$(PYTHON) -m ruff check --select I --fix
	$(PYTHON) -m ruff format

bench: deps stores $(VENV)/.bench
	@scripts/install-packages liblmdb-dev python3-dev openjdk-17-jdk-headless maven postgresql wrk \
	    linux-source-6.1 dict-wn dict-gcide dataset-fashion-mnist
	$(MAVEN):copy -Dartifact=$(ICEBERG_SPARK) -DoutputDirectory=build/jars
	$(MAVEN):copy -Dartifact=$(SQLITE_JDBC) -DoutputDirectory=build/jars
	$(call compile,build,-DICEPIN_BENCH=ON)
	PYTHONPATH=$(CURDIR)/build/python $(PYTHON) -m bench $(ARGS)

install:
	$(call compile,build,-DCMAKE_INSTALL_PREFIX=$(PREFIX))
	cmake --install build
	@if [ -z "$(DESTDIR)" ] && [ -w /etc/ld.so.cache ]; then PATH=$$PATH:/sbin ldconfig; fi

clean:
	rm -rf build

# The tests of `pip install` take their objects from the linter's build, which has the same source
# and options, and from each other.
lint-warnings test-interop: export CC := $(CC)
lint-warnings test-interop: export CMAKE_C_COMPILER_LAUNCHER = ccache
lint-warnings test-interop: export CCACHE_CONFIGPATH = $(CURDIR)/tests/interop/ccache.conf
lint-warnings test-interop: export CCACHE_DIR = $(CURDIR)/build/ccache
lint-warnings test-interop: export CCACHE_BASEDIR = $(CURDIR)

$(VENV)/.%: requirements/%.txt $(wildcard requirements/*.txt)
	@scripts/install-packages python3 python3-venv
	@echo "Installing the Python packages of $< into $(VENV)"
	@test -x $(VENV)/bin/pip || python3 -m venv $(VENV)
	@$(PYTHON) -m pip install --quiet --disable-pip-version-check -r $< -c requirements/versions.txt
	@touch $@
