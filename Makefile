PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder
export MLFLOW_DISABLE_TELEMETRY := true

PAPER := profile=paper corpora=[cnndm,gigaword,xsum] k=auto k_sweep=[2,4,6,8,10,12,14]

.PHONY: repro upgrade test test-all test-kernels lint ui experiments paper record claims fingerprints allennlp peer clear-store

# The stages say what they do on standard error, as DVC does of any fault. The rest is DVC's bookkeeping.
repro: $(READY) .git
	@$(BIN)/dvc repro >/dev/null

# Says which models of an earlier release `make repro` will keep.
upgrade: $(READY)
	$(BIN)/gpgsum upgrade

test: $(READY)
	$(PYTEST)

test-all: $(READY)
	$(PYTEST) -m ""

# Needs no GPU. Triton interprets or compiles in one process, never both, so there are two runs.
test-kernels: $(READY) .venv-triton/.installed
	PYTHONPATH=.venv-triton TRITON_INTERPRET=1 $(BIN)/pytest tests/test_kernel_values.py
	PYTHONPATH=.venv-triton $(BIN)/pytest -n 2 tests/test_kernel_builds.py

# Triton alone, in a folder that only those tests put on their path. They take PyTorch from .venv.
.venv-triton/.installed: requirements/triton.txt | $(READY)
	rm -rf .venv-triton
	$(BIN)/pip install --quiet --no-deps --target .venv-triton -r requirements/triton.txt
	touch $@

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# A bare `mlflow ui` shows the same, but takes longer to start, and opens on its pages for traces.
ui: $(READY)
	@$(BIN)/python -m tools.ui
	MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false $(BIN)/mlflow ui --workers 1

# `dvc exp show`, cut down to the figures, k, and the params that differ.
experiments: $(READY)
	@$(BIN)/dvc exp show --no-pager --only-changed --keep '.*val_|k$$' --drop 'Created|.*/|models$$'

# SET="key=value ..." changes further params. ALLOW_CPU=1 runs without a GPU.
# DVC runs one stage at a time, so all of a corpus's models are first trained side by side, into the store.
paper: $(READY) .git
	$(BIN)/python -m tools.preflight $(if $(ALLOW_CPU),--allow-cpu) $(foreach value,$(PAPER) $(SET),'$(value)')
	$(BIN)/dvc repro align
	$(BIN)/python -m stages.train
	$(BIN)/dvc exp run

# Keeps the current profile's report, or REPORT=folder, as reports/studies/$(STUDY). QUOTE=1 keeps its seeded examples,
# and WHOLE=1 its HTML page, LaTeX and PDFs.
record: $(READY)
	$(BIN)/python -m tools.studies record '$(STUDY)' $(if $(REPORT),--report '$(REPORT)') $(if $(filter 1,$(QUOTE)),--quote) $(if $(filter 1,$(WHOLE)),--whole)

# The table in docs/claims.md, from the recorded studies.
claims: $(READY)
	$(BIN)/python -m tools.studies claims

# Declares that your last change to the code, or all since FROM=commit, leaves training's results as they were.
fingerprints: $(READY)
	@$(BIN)/python -m gpg.pipeline.results.fingerprints $(FROM)

# The real AllenNLP needs Python 3.10. The variable selects it where pyenv manages Pythons.
allennlp:
	PYENV_VERSION=3.10 python3.10 -m venv .venv-allennlp
	.venv-allennlp/bin/pip install -r requirements/allennlp.txt

# Times our models beside OpenNMT-py, after `make repro`. Its old torch needs an environment of its own.
peer: $(READY) .venv-opennmt/.installed
	$(BIN)/python -m tools.peer

.venv-opennmt/.installed: requirements/opennmt.txt
	python3.11 -m venv .venv-opennmt
	.venv-opennmt/bin/pip install --quiet --no-deps -r requirements/opennmt.txt
	touch $@

# Finished results. Unfinished work stays, as does what DVC and MLflow hold.
clear-store:
	@rm -rf $(filter-out .store/checkpoints/% .store/shards/% .store/gpus/%,$(wildcard .store/*/*))

$(READY): pyproject.toml requirements/main.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements/main.txt
	$(BIN)/pip install --quiet --no-deps -e .
	$(BIN)/python -m compileall -q gpg stages
	touch $@

# DVC needs a git repository with a commit, and a zip download has none.
.git:
	git init --quiet
	git add -A
	git -c user.name=gpg-summarizer -c user.email= commit --quiet -m "Import the project"
