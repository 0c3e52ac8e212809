# A stage lists the params that it uses, the outputs of the stages just before it, and its code.
# The tests hold each list against what the stage really reads and imports. docs/pipeline.md has more.
#
# An output with `persist` is left in place when its stage runs again. The stage then redoes only the results
# whose keys have changed: see gpg/pipeline/results/store.py. In a model's folder and the report's, it keeps your files.
vars:
  # The checkout's own environment, whether or not it is active, and also from a queued experiment's copy.
  - run: PATH="$DVC_ROOT/.venv/bin:$PATH" python -m
  - models: {}  # For a params.yaml that has none.

stages:
  # Runs first, and always: it checks params.yaml before any name in it reaches a shell, and it sees a change
  # to any file or folder that params.yaml names.
  intake:
    cmd: ${run} stages.intake
    always_changed: true
    outs:
      - data/intake: {persist: true}
      - data/start: {persist: true}

  download:
    matrix: {corpus: "${corpora}"}
    cmd: ${run} stages.download ${item.corpus}
    deps:
      - data/intake/corpora/${item.corpus}.json
      - stages/download.py
      - gpg/corpora
      - gpg/text
    outs:
      - data/raw/${item.corpus}: {persist: true}

  validate:
    matrix: {corpus: "${corpora}"}
    cmd: ${run} stages.validate ${item.corpus}
    params: ["profiles.${profile}.prepare"]
    deps:
      - data/raw/${item.corpus}
      - data/intake/test_sets.json
      - data/intake/systems.json
      - data/intake/evaluate.json
      - stages/validate.py
      - gpg/corpora
      - gpg/evaluation/metrics.py
      - gpg/evaluation/record.py
      - gpg/evaluation/rouge.py
      - gpg/evaluation/score.py
      - gpg/evaluation/significance.py
      - gpg/pipeline/plan.py
      - gpg/pipeline/scorable.py
      - gpg/settings
      - gpg/text
      - gpg/training/prepare/survey.py
    outs: ["data/survey/${item.corpus}.json", "data/checks/${item.corpus}"]

  prepare:
    matrix: {corpus: "${corpora}"}
    cmd: ${run} stages.prepare ${item.corpus}
    params: [start_from, "profiles.${profile}.prepare"]
    deps:
      - data/raw/${item.corpus}
      - data/survey/${item.corpus}.json
      - data/start
      - data/intake/models/prepare.json
      - data/intake/code.json
      - stages/prepare.py
      - gpg/corpora/revisions.py
      - gpg/model/architecture.py
      - gpg/model/backbones/pretrained.py
      - gpg/pipeline/plan.py
      - gpg/settings
      - gpg/text
      - gpg/training/prepare
    outs:
      - data/prepared/${item.corpus}: {persist: true}

  # The two models that need no aligner. A stage whose variant is not in `variants` trains nothing.
  baseline:
    matrix: {corpus: "${corpora}", variant: [seq2seq, pointer_gen]}
    cmd: ${run} stages.train ${item.corpus} ${item.variant}
    params:
      - variants
      - seeds
      - single_seed
      - compute.precision
      - profiles.${profile}.model
      - profiles.${profile}.train
    deps:
      - data/prepared/${item.corpus}
      - stages/train.py
      - gpg/corpora/revisions.py
      - gpg/model
      - gpg/pipeline/plan.py
      - gpg/pipeline/runs.py
      - gpg/pipeline/training
      - gpg/settings
      - gpg/text
      - gpg/training
    outs:
      - runs/training/${item.corpus}/${item.variant}: {persist: true}

  align:
    matrix: {corpus: "${corpora}"}
    cmd: ${run} stages.align ${item.corpus}
    params: [align, "profiles.${profile}.align"]
    deps:
      - data/prepared/${item.corpus}
      - data/intake/models/align.json
      - stages/align.py
      - gpg/corpora/revisions.py
      - gpg/corpora/download.py
      - gpg/model
      - gpg/pipeline/plan.py
      - gpg/pipeline/training/align.py
      - gpg/settings
      - gpg/text
      - gpg/training/align
      - gpg/training/prepare/prepared.py
    outs:
      - data/alignment/${item.corpus}: {persist: true}

  # The two models that edit.
  train:
    matrix: {corpus: "${corpora}", variant: [gpg, gpg_ptr]}
    cmd: ${run} stages.train ${item.corpus} ${item.variant}
    params:
      - k
      - variants
      - seeds
      - single_seed
      - compute.precision
      - profiles.${profile}.model
      - profiles.${profile}.edit
      - profiles.${profile}.train
    deps: &with_candidates
      - data/prepared/${item.corpus}
      - data/alignment/${item.corpus}
      - stages/train.py
      - gpg/corpora/revisions.py
      - gpg/model
      - gpg/pipeline/plan.py
      - gpg/pipeline/runs.py
      - gpg/pipeline/training
      - gpg/settings
      - gpg/text
      - gpg/training
    outs:
      - runs/training/${item.corpus}/${item.variant}: {persist: true}

  # gpg at each k of `k_sweep`, and a pointer_gen that is trained for as long.
  sweep:
    matrix: {corpus: "${corpora}"}
    cmd: ${run} stages.train ${item.corpus} sweep
    params:
      - k_sweep
      - variants
      - seeds
      - compute.precision
      - profiles.${profile}.model
      - profiles.${profile}.edit
      - profiles.${profile}.train
      - profiles.${profile}.sweep
    deps: *with_candidates
    outs:
      - runs/training/${item.corpus}/sweep: {persist: true}

  ablate:
    matrix: {corpus: "${corpora}", ablation: "${ablations}"}
    cmd: ${run} stages.train ${item.corpus} ${item.ablation}
    params:
      - k
      - seeds
      - compute.precision
      - profiles.${profile}.model
      - profiles.${profile}.edit
      - profiles.${profile}.train
    deps: *with_candidates
    outs:
      - runs/training/${item.corpus}/${item.ablation}: {persist: true}

  # Each entry of `models`.
  train_own:
    matrix: {corpus: "${corpora}", name: "${models}"}
    cmd: ${run} stages.train ${item.corpus} ${item.name}
    params:
      - models.${item.name}
      - k
      - seeds
      - single_seed
      - compute.precision
      - profiles.${profile}.model
      - profiles.${profile}.edit
      - profiles.${profile}.train
    deps: *with_candidates
    outs:
      - runs/training/${item.corpus}/${item.name}: {persist: true}

  export:
    matrix: {corpus: "${corpora}", variant: "${variants}"}
    cmd: ${run} stages.export ${item.corpus} ${item.variant}
    # A pretrained backbone's tracer learns from the aligner.
    params: [seeds, "profiles.${profile}.decode", align.encoder, "profiles.${profile}.align"]
    deps: &for_export
      - runs/training/${item.corpus}/${item.variant}
      - stages/export.py
      - gpg/corpora/revisions.py
      - gpg/api/model.py
      - gpg/api/notices.py
      - gpg/decoding
      # For the scores on the model's card.
      - gpg/evaluation/likelihood.py
      - gpg/evaluation/metrics.py
      - gpg/evaluation/paper.py
      - gpg/evaluation/record.py
      - gpg/evaluation/rouge.py
      - gpg/evaluation/significance.py
      - gpg/model
      - gpg/pipeline/plan.py
      - gpg/pipeline/publishing/card.py
      - gpg/pipeline/publishing/export.py
      - gpg/pipeline/publishing/users_files.py
      - gpg/pipeline/runs.py
      - gpg/pipeline/scoring
      - gpg/settings
      - gpg/text
      - gpg/tracing
      - gpg/training/prepare/prepared.py
    outs:
      - models/${item.corpus}/${item.variant}: {persist: true}

  export_own:
    matrix: {corpus: "${corpora}", variant: "${models}"}
    cmd: ${run} stages.export ${item.corpus} ${item.variant}
    params: ["models.${item.variant}", seeds, "profiles.${profile}.decode", align.encoder, "profiles.${profile}.align"]
    deps: *for_export
    outs:
      - models/${item.corpus}/${item.variant}: {persist: true}

  evaluate:
    matrix: {corpus: "${corpora}"}
    cmd: ${run} stages.evaluate ${item.corpus}
    params: [variants, ablations, "profiles.${profile}.decode"]
    deps:
      - runs/training/${item.corpus}
      - data/intake/test_sets.json
      - data/intake/systems.json
      - data/intake/evaluate.json
      - data/intake/entries.json
      - data/intake/models/evaluate.json
      - stages/evaluate.py
      - gpg/api/model.py
      - gpg/api/notices.py
      - gpg/corpora
      - gpg/decoding
      - gpg/evaluation
      - gpg/model
      - gpg/pipeline/plan.py
      - gpg/pipeline/publishing/card.py
      - gpg/pipeline/publishing/export.py
      - gpg/pipeline/publishing/users_files.py
      - gpg/pipeline/runs.py
      - gpg/pipeline/scorable.py
      - gpg/pipeline/scoring
      - gpg/settings
      - gpg/text
      - gpg/tracing
      - gpg/training/prepare/prepared.py
    outs:
      - runs/summaries/${item.corpus}: {persist: true}
      - runs/likelihood/${item.corpus}: {persist: true}
      - runs/evaluation/${item.corpus}

  analyse:
    matrix: {corpus: "${corpora}"}
    cmd: ${run} stages.analyse ${item.corpus}
    params: [seeds, align.encoder, "profiles.${profile}.align"]
    deps:
      - models/${item.corpus}
      - runs/summaries/${item.corpus}
      - runs/evaluation/${item.corpus}
      - data/intake/links.json
      - data/intake/models/align.json
      - stages/analyse.py
      - gpg/api/model.py
      - gpg/corpora
      - gpg/decoding
      - gpg/evaluation
      - gpg/model
      - gpg/pipeline/plan.py
      - gpg/pipeline/runs.py
      - gpg/pipeline/scoring/analyse.py
      - gpg/pipeline/scoring/trials.py
      - gpg/settings
      - gpg/text
      - gpg/tracing
      - gpg/training/prepare/prepared.py
    outs: ["runs/analysis/${item.corpus}.json", "runs/analysis/${item.corpus}.examples.jsonl"]

  report:
    cmd: ${run} stages.report
    # It lists every setting, with where its value came from.
    params: [corpora, k, align.encoder, "profiles.${profile}"]
    deps:
      - runs/evaluation
      - runs/analysis
      - data/intake/entries.json
      - stages/report.py
      - gpg/evaluation
      - gpg/model/architecture.py
      - gpg/pipeline/plan.py
      - gpg/pipeline/publishing
      - gpg/pipeline/runs.py
      - gpg/settings
      - gpg/text
      - gpg/training/prepare/prepared.py
    outs:
      - reports/${profile}: {persist: true}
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
    deps: ["reports/${profile}"]
