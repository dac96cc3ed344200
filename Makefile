PYTHON ?= python3
BIN := .venv/bin
PLUGINS := $(patsubst %/pyproject.toml,%,$(wildcard plugins/*/pyproject.toml))
DEMO := runs/demo-$(shell date +%Y%m%d-%H%M%S)
CRYPT := plugins/pcgrl/rlkernel_pcgrl/games/crypt.yaml

# The install compiles nothing, so without a cache each of the tests' processes would compile torch.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo check test test-gpu lint pytest

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt $(PLUGINS:=/pyproject.toml)
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile -c constraints.txt -e ".[dev]" $(PLUGINS:%=-e "%[dev]")
	touch $@

demo: install
	$(BIN)/rlkernel run pcgrl/zelda --out $(DEMO)
	$(BIN)/rlkernel pcgrl generate $(DEMO) -n 24 --out $(DEMO)/levels.png
	$(BIN)/rlkernel pcgrl generate --game $(CRYPT) -n 40 --out $(DEMO)/floors.html
	@echo "Open $(DEMO)/floors.html, play and mark the floors, and save the marks. For more like them:"
	@echo "$(BIN)/rlkernel pcgrl generate --game $(CRYPT) --taste marks.jsonl -n 12 --seed 1 --out liked.html"

# For use while working: it leaves out the tests that are marked slow.
check: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 -m "not slow"

test: lint pytest

pytest: install
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2

# Each trainer on CUDA, against the CPU. With no GPU, this says so and fails.
test-gpu: install
	OMP_NUM_THREADS=1 $(BIN)/pytest tests/gpu

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy kernel/rlkernel $(wildcard plugins/*/rlkernel_*)
	$(BIN)/lint-imports
