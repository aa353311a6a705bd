PROVIDER ?= openstack
PYTHON ?= python3
WORKERS ?= 3
# Variables with these names in the environment are for other tools, so only those on the command line count.
PROFILE :=
KUBERNETES :=
ALLOWED_CIDR :=
SETTINGS :=
UPGRADE_FROM :=
POD_IMAGE :=
PYTEST_ARGS ?=
BENCH_ARGS ?=
BOOTS := $(filter 1 yes true,$(BOOT))

BIN := $(CURDIR)/.venv/bin
VENV := .venv/installed
export PATH := $(BIN):$(PATH)

.PHONY: check-charts demo test test-boot unit packaging soak lint docs provider-data bench live sandbox sandbox-stop

demo: $(VENV)
	bash tests/sandbox/$(if $(BOOTS),boot/)demo.sh $(PROVIDER)

# The workers share one OpenStack lab, which the first to need it starts. It stops when pytest ends, however it ends.
test: lint
	.venv/bin/pytest -n $(WORKERS) --dist worksteal --ignore tests/boot $(PYTEST_ARGS)

# The quick tests whose servers boot. They need root, and run one at a time because a cluster keeps two cores busy.
test-boot: $(VENV)
	.venv/bin/python -m tests.sandbox.boot.image
	.venv/bin/pytest tests/boot -m "not soak" $(PYTEST_ARGS)

# The tests that need no server and no subprocess.
unit: $(VENV)
	.venv/bin/pytest tests/unit $(PYTEST_ARGS)

# The tarball, the installed collection, the generated pages and Ansible's linters.
packaging: $(VENV)
	.venv/bin/pytest -n $(WORKERS) --dist worksteal tests/packaging $(PYTEST_ARGS)

soak: $(VENV)
ifdef BOOTS
	.venv/bin/python -m tests.sandbox.boot.image
	.venv/bin/pytest tests/boot -m soak $(PYTEST_ARGS)
else
	.venv/bin/pytest -n $(WORKERS) --dist worksteal --ignore tests/boot -m soak $(PYTEST_ARGS)
endif

# Renders upstream's charts and manifests, which are not in this repository, with our values.
check-charts: $(VENV)
	@test -d "$(CHARTS)" || { echo "Set CHARTS to a folder with the files that docs/reference/addons.md lists."; exit 2; }
	CHARTS="$(abspath $(CHARTS))" .venv/bin/pytest tests/charts/check_upstream.py $(PYTEST_ARGS)

lint: $(VENV)
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy

# Writes docs/reference/ and schema/ from the code. Tests fail when they are out of date.
docs: $(VENV)
	PYTHONPATH=collections .venv/bin/python -m tests.packaging.generate

# Downloads what the simulators are checked against from GitHub, at pinned commits.
provider-data: $(VENV)
	@test -n "$(SLIPWAY_PROVIDER_DATA)" || { echo "Set SLIPWAY_PROVIDER_DATA to a folder outside this checkout."; exit 2; }
	.venv/bin/python -m tests.sandbox.provider_data "$(SLIPWAY_PROVIDER_DATA)"

bench: $(VENV)
	.venv/bin/python -m tests.bench $(BENCH_ARGS)

# On your own cloud account, which it charges. Takes REGION, SIZE, IMAGE, EXTERNAL, DNS_ZONE, ONLY and YES=1.
# KUBERNETES=1 tests a cluster with Kubernetes instead. It needs ALLOWED_CIDR, and takes SETTINGS, UPGRADE_FROM and POD_IMAGE.
live: $(VENV)
	@test "$(origin PROVIDER)" != file || { echo "Name the cloud: make live PROVIDER=digitalocean"; exit 2; }
	@PYTHONPATH=collections exec .venv/bin/python -m tests.live "$(PROVIDER)" --region "$(REGION)" --size "$(SIZE)" --image "$(IMAGE)" \
		--external "$(EXTERNAL)" --dns-zone "$(DNS_ZONE)" --only "$(ONLY)" \
		$(if $(filter 1 yes true,$(KUBERNETES)),--kubernetes) --allowed-cidr "$(ALLOWED_CIDR)" --settings "$(SETTINGS)" \
		--upgrade-from "$(UPGRADE_FROM)" --pod-image "$(POD_IMAGE)" \
		$(if $(and $(filter command,$(origin YES)),$(filter 1 yes true,$(YES))),--yes)

# PROFILE names a kind of OpenStack cloud in tests/support/profiles/.
sandbox: $(VENV)
	.venv/bin/python -m tests.sandbox start $(PROVIDER) $(if $(BOOTS),--boot) $(if $(PROFILE),--profile "$(PROFILE)")

sandbox-stop:
	@if [ -x .venv/bin/python ]; then .venv/bin/python -m tests.sandbox stop; fi

# uv is much faster, but only pip reads pip's configuration, which may name the only reachable index.
# Unlike pip, uv compiles no bytecode unless asked, and every task would pay for that.
$(VENV): requirements.txt requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=...")'
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	.venv/bin/python -m pip install -q uv \
		&& .venv/bin/uv pip install -q --compile-bytecode --python .venv/bin/python -r requirements-dev.txt \
		|| .venv/bin/python -m pip install -q -r requirements-dev.txt
	touch $@
