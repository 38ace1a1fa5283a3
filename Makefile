PYTHON ?= python$(file < .python-version)
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test lint label-studio servers peers

demo: $(INSTALLED)
	$(BIN)/filingloop run examples/filings -q examples/questions.csv -o sheet.csv

# Two tests run at a time, so the libraries' own threads would only wait for each other.
test: $(INSTALLED)
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The tests would install it when they first need it.
label-studio: $(INSTALLED)
	$(BIN)/python -c 'from filingloop.annotation import local_server; from filingloop.schemas.settings import Settings; \
		local_server.install(Settings().cache, print)'

# What the `cluster` tests start. Those on the PATH will do as well.
servers:
	micromamba create --quiet --yes --prefix ./.venv-servers --override-channels --channel conda-forge \
		postgresql redis-server rabbitmq-server minio-server docker-compose

# The systems that the benchmarks compare with, kept apart because their pins clash with ours, and with each other's.
peers:
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet -r benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers/backends
	.venv-peers/backends/bin/pip install --quiet 'sentence-transformers[onnx,openvino]'

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -e '.[cluster,dev,search]'
	touch $@
