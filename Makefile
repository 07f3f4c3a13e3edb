PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --constraints constraints.txt
BENCHMARKS ?= faithfulness plain_nli scores question_types speed search diagnosis replay_speed \
	drift monitor console_pages sampling sampler_load sampler_memory dataset gate calibration \
	intake interfaces scale_out overload

.PHONY: install demo test lint protos bench chaos constraints

install: .venv/server.done

demo: install
	$(BIN)/ragmeter demo

test: .venv/dev.done
	$(BIN)/python -m tests.support.fetch
	$(BIN)/pytest

lint: .venv/dev.done
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python scripts/generate_protos.py --check
	buf lint protos

protos: .venv/dev.done
	$(BIN)/python scripts/generate_protos.py

bench: export BENCH_TORCH_PYTHON ?= .venv/torch/bin/python
bench: .venv/dev.done $(if $(BENCH_TORCH_PYTHON),,.venv/torch.done)
	set -e; for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name; done

chaos: .venv/dev.done
	$(BIN)/python -m benchmarks.chaos

constraints: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras \
		--no-header --no-annotate --output-file constraints.txt pyproject.toml

$(BIN)/uv:
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("ragmeter needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/server.done: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --python .venv --editable '.[server]'
	touch $@

.venv/dev.done: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --python .venv --editable '.[server,dev]'
	touch .venv/server.done $@

# Only the baseline needs PyTorch, so it stays out of the environment under test.
.venv/torch.done: | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing .venv/torch
	$(BIN)/uv pip install --quiet --python .venv/torch torch transformers sentencepiece protobuf
	touch $@
