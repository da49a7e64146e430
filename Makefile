# Each target makes .venv if it is missing, and installs what it needs there.

PYTHON ?= python3
# The last for Intel Macs is 2.2.2.
TORCH_VERSION ?= 2.13.0
# Where pip gets PyTorch. On Linux the default build brings several GB of CUDA libraries; to go
# without them, set this to the CPU-only index that PyTorch's installation page gives.
TORCH_INDEX ?=
# The plugin's extras to install, separated by commas.
EXTRAS ?= dev

BIN := .venv/bin
INSTALLED := .venv/.installed-$(EXTRAS)
# The workers fill the cores, so more threads in each would only compete.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile
SENTENCE := Last spring Clara Whitfield left Northgate Shipping and moved to Helsinki.

.PHONY: train test test-all lint docs cli-reference install

train: install
	$(BIN)/python -m spacy project run train
	echo "$(SENTENCE)" | $(BIN)/python -m spacy lstm-crf tag training/model-best - -

test: install
	$(PYTEST)

test-all: install
	$(PYTEST) --slow

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p spacy_lstm_crf -p tools

# Builds the site in build/site, and fails on a broken link or anchor.
docs: install
	$(BIN)/python -m mkdocs build

cli-reference: install
	$(BIN)/python -m tools.cli_reference

install: $(INSTALLED)

# PyTorch goes first, so that the plugin's lower bound does not pull in an untested release.
# If the plugin's wheel was installed here, pip leaves its kernel cache, which would hide the checkout.
$(INSTALLED): pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install torch==$(TORCH_VERSION) $(if $(TORCH_INDEX),--index-url "$(TORCH_INDEX)")
	$(BIN)/python -m pip install --editable ".[$(EXTRAS)]"
	rm -rf .venv/lib/*/site-packages/spacy_lstm_crf
	touch "$@"

$(BIN)/pip:
	$(PYTHON) -m venv .venv
