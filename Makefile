PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: demo test test-quick lint gpu-check

$(READY): setup.cfg requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements-dev.txt --editable .
	touch $@

demo: $(READY)
	$(BIN)/kpgan-train --flagfile=experiments/demo.flags --workdir=runs/demo-bundled
	$(BIN)/kpgan-eval --model=runs/demo-bundled --data=kpgan_jax/sample/test.jsonl
	$(BIN)/kpgan-predict --model=runs/demo-bundled --input=kpgan_jax/sample/test.jsonl

test: $(READY)
	$(BIN)/pytest --quiet --numprocesses=2 --dist=loadfile --no-loadscope-reorder

test-quick: $(READY)
	$(BIN)/pytest --quiet --numprocesses=2 --dist=loadfile --no-loadscope-reorder -m 'not slow'

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

gpu-check: $(READY)
	$(BIN)/python -m pip install --quiet --constraint requirements-dev.txt --editable '.[cuda]'
	$(BIN)/python -c "import jax; jax.devices('gpu')"
	$(BIN)/pytest --quiet
	$(BIN)/python -m experiments.benchmark --check_gpu --data='$(DATA)' $(if $(PEER),--peer='$(PEER)')
