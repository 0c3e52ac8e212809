# Each stage's entry is the one declaration of what decides its outputs: inputs, settings, then code.
# tests/test_stages.py holds it against what the stage really imports and reads. docs/pipeline.md has more.
vars:
  # The checkout's own environment, whether or not it is active, and also from a queued experiment's copy.
  - run: PATH="$DVC_ROOT/.venv/bin:$PATH" python -m

stages:
  # Runs first, and always: it checks params.yaml before any name in it reaches a shell, and it sees a change
  # to any file or folder that params.yaml names.
  intake:
    cmd: ${run} stages.intake
    always_changed: true
    outs:
      - data/intake: {persist: true}

  start:
    cmd: ${run} stages.start
    deps: [data/intake/start.json, stages/start.py]
    outs: [data/start]

  elmo:
    cmd: ${run} stages.elmo
    deps: [data/intake/elmo.json, stages/elmo.py, gpg/training/align/elmo, gpg/corpora/download.py]
    outs: [data/elmo]

  download:
    matrix: {corpus: "${corpora}"}
    cmd: ${run} stages.download ${item.corpus}
    deps:
      - data/intake/corpora/${item.corpus}.json
      - stages/download.py
      - gpg/corpora
      - gpg/text
    outs: ["data/raw/${item.corpus}"]

  survey:
    matrix: {corpus: "${corpora}"}
    cmd: ${run} stages.survey ${item.corpus}
    deps:
      - data/raw/${item.corpus}
      - stages/survey.py
      - gpg/training/prepare/survey.py
      - gpg/text
    outs: ["data/survey/${item.corpus}.json"]

  # Turns the params into one file of settings for each later stage. A stage reruns only if its file changes.
  resolve:
    matrix: {corpus: "${corpora}"}
    cmd: ${run} stages.resolve ${item.corpus}
    params:
      - k
      - profile
      - seeds
      - variants
      - single_seed
      - k_sweep
      - ablations
      - start_from
      - align
      - compute.precision
      - profiles.${profile}
    deps:
      - data/survey/${item.corpus}.json
      - data/start
      - data/intake/folders.json
      - stages/resolve.py
      - gpg/pipeline
      - gpg/settings
    outs: ["runs/settings/${item.corpus}"]

  validate:
    matrix: {corpus: "${corpora}"}
    cmd: ${run} stages.validate ${item.corpus}
    deps:
      - data/raw/${item.corpus}
      - runs/settings/${item.corpus}/prepare.json
      - stages/validate.py
      - gpg/corpora
      - gpg/text
    outs: ["data/checks/${item.corpus}"]

  prepare:
    matrix: {corpus: "${corpora}"}
    cmd: ${run} stages.prepare ${item.corpus}
    deps:
      - data/raw/${item.corpus}
      - data/checks/${item.corpus}
      - data/start
      - runs/settings/${item.corpus}/prepare.json
      - stages/prepare.py
      - gpg/model/architecture.py
      - gpg/model/backbones/pretrained.py
      - gpg/training/prepare
      - gpg/text
    outs: ["data/prepared/${item.corpus}"]

  # The next four stages keep their outputs between runs, and redo only the results whose keys have changed:
  # see gpg/pipeline/results/store.py.
  align:
    matrix: {corpus: "${corpora}"}
    cmd: ${run} stages.align ${item.corpus}
    deps:
      - data/prepared/${item.corpus}
      - data/elmo
      - runs/settings/${item.corpus}/align.json
      - stages/align.py
      - gpg/training/align
      - gpg/corpora/download.py
      - gpg/model
      - gpg/pipeline/training/align.py
      - gpg/training/prepare/prepared.py
      - gpg/text
    outs:
      - data/alignment/${item.corpus}: {persist: true}

  train:
    matrix: {corpus: "${corpora}"}
    cmd: ${run} stages.train ${item.corpus}
    deps:
      - data/prepared/${item.corpus}
      - data/alignment/${item.corpus}
      - data/start
      - runs/settings/${item.corpus}/runs.json
      - stages/train.py
      - gpg/training/align
      - gpg/model
      - gpg/pipeline
      - gpg/training/prepare/prepared.py
      - gpg/text
      - gpg/training
    outs:
      - runs/training/${item.corpus}: {persist: true}

  decode:
    matrix: {corpus: "${corpora}"}
    cmd: ${run} stages.decode ${item.corpus}
    deps:
      - runs/training/${item.corpus}
      - data/prepared/${item.corpus}
      - data/intake/test_sets.json
      - runs/settings/${item.corpus}/runs.json
      - runs/settings/${item.corpus}/decode.json
      - stages/decode.py
      - gpg/decoding
      - gpg/inference
      - gpg/model
      - gpg/pipeline
      - gpg/training/prepare/prepared.py
      - gpg/text
      - gpg/tracing
    outs:
      - runs/summaries/${item.corpus}: {persist: true}

  evaluate:
    matrix: {corpus: "${corpora}"}
    cmd: ${run} stages.evaluate ${item.corpus}
    deps:
      - runs/training/${item.corpus}
      - runs/summaries/${item.corpus}
      - data/prepared/${item.corpus}
      - data/intake/test_sets.json
      - runs/settings/${item.corpus}/runs.json
      - runs/settings/${item.corpus}/evaluate.json
      - stages/evaluate.py
      - gpg/corpora
      - gpg/evaluation
      - gpg/model
      - gpg/pipeline
      - gpg/training/prepare/prepared.py
      - gpg/text
    outs:
      - runs/likelihood/${item.corpus}: {persist: true}
      - runs/evaluation/${item.corpus}

  export:
    matrix: {corpus: "${corpora}"}
    cmd: ${run} stages.export ${item.corpus}
    deps:
      - runs/training/${item.corpus}
      - data/prepared/${item.corpus}
      - runs/settings/${item.corpus}/export.json
      - runs/settings/${item.corpus}/decode.json
      - stages/export.py
      - gpg/decoding
      - gpg/inference
      - gpg/model
      - gpg/pipeline/publishing/export.py
      - gpg/training/prepare/prepared.py
      - gpg/text
      - gpg/tracing
    outs: ["models/${item.corpus}"]

  analyse:
    matrix: {corpus: "${corpora}"}
    cmd: ${run} stages.analyse ${item.corpus}
    deps:
      - models/${item.corpus}
      - runs/summaries/${item.corpus}
      - runs/evaluation/${item.corpus}
      - data/prepared/${item.corpus}
      - data/intake/links.json
      - runs/settings/${item.corpus}/export.json
      - stages/analyse.py
      - gpg/corpora
      - gpg/decoding
      - gpg/evaluation
      - gpg/inference
      - gpg/model
      - gpg/pipeline/scoring/analyse.py
      - gpg/training/prepare/prepared.py
      - gpg/text
      - gpg/tracing
    outs: ["runs/analysis/${item.corpus}.json", "runs/analysis/${item.corpus}.examples.jsonl"]

  report:
    cmd: ${run} stages.report
    deps:
      - runs/evaluation
      - runs/analysis
      - runs/training
      - data/raw
      - data/prepared
      - data/intake/experiment.json
      - runs/settings
      - stages/report.py
      - gpg/evaluation
      - gpg/model/architecture.py
      - gpg/pipeline
      - gpg/training/prepare/prepared.py
      - gpg/evaluation/report
      - gpg/settings
      - gpg/text
    outs: ["reports/${profile}"]
    metrics:
      - reports/metrics.json: {cache: false}
    plots:
      - reports/plots/train_loss.csv:
          {cache: false, template: by_model, x: step, y: train_loss, title: Training loss}
      - reports/plots/validation_loss.csv:
          {cache: false, template: by_model, x: step, y: validation_loss, title: Validation loss}
      - reports/plots/k.csv:
          {cache: false, template: by_model, x: k, y: ppl_word, title: Test perplexity per word against k}

  # A DVC cache hit runs nothing, so MLflow would drift from the workspace if this did not always run.
  register:
    cmd: ${run} stages.register
    always_changed: true
    deps: [models, "reports/${profile}"]
