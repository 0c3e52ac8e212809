from pathlib import Path

import torch
import toy

from gpg.align.cache import build_alignment
from gpg.config import ComputeSettings
from gpg.data.prepare import Prepared
from gpg.model.folder import TrainedModel
from gpg.workflows import layout
from gpg.workflows.fit import train_here
from gpg.workflows.params import load_params
from gpg.workflows.plan import main_run
from stages import prepare, start


def test_fine_tuning_keeps_the_tokenizer_and_shapes_and_counts_steps_afresh(trained, tmp_path, monkeypatch):
    text = (Path(__file__).parents[1] / "params.yaml").read_text()
    text = text.replace("start_from: null", f"start_from: {trained('gpg')}").replace(
        "profile: quick", "profile: smoke"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DVC_ROOT", raising=False)
    Path("params.yaml").write_text(text)
    toy.write_corpus(layout.RAW / "news", train=32, held_out=4)
    start.main()
    prepare.main("news")
    params = load_params(["profiles.smoke.train.learning_rate=1e-6"])
    prepared = Prepared.open(layout.PREPARED / "news")
    build_alignment(
        prepared, layout.ALIGNMENT / "news", params.of("news").align, 6, tmp_path, tmp_path, toy.CPU
    )
    run, steps = main_run(params, "news", "gpg", 1), []
    train_here(run, ComputeSettings(device="cpu"), lambda curve: steps.append(curve[-1]["step"]))

    before, after = TrainedModel.load(trained("gpg")), TrainedModel.load(run.stored / "model")
    assert steps == [2, 4]
    assert after.tokenizer.pieces() == before.tokenizer.pieces()
    torch.testing.assert_close(after.network.state_dict(), before.network.state_dict(), atol=1e-4, rtol=0)
