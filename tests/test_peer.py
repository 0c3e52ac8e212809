from pathlib import Path

import pytest
import toy

from gpg.settings.schema import EncoderSettings, TrainSettings
from gpg.training.align.build import build_alignment
from tools import peer

ENVIRONMENT = Path(__file__).parents[1] / peer.ENVIRONMENT


@pytest.mark.skipif(not ENVIRONMENT.exists(), reason="needs OpenNMT-py's environment: run `make peer`")
def test_every_model_is_timed_beside_the_peer(prepared, tmp_path):
    alignment, folders = tmp_path / "alignment", [tmp_path / "pointer_gen", tmp_path / "gpg"]
    build_alignment(
        prepared, alignment, EncoderSettings(encoder="own"), 6, tmp_path, tmp_path / "shards", toy.CPU
    )
    for folder in folders:
        toy.untrained(prepared, folder.name).save(folder)

    result = peer.compare(prepared, alignment, tmp_path, TrainSettings(batch_size=4), 2, 5, ENVIRONMENT)

    speed, decode = result["speed"], result["settings"]["decode"]
    assert decode["min_length"] == decode["max_length"]
    assert set(result["ratio"]) == {"pointer_gen", "pointer_gen_input_feeding", "gpg"}
    for name, ratio in result["ratio"].items():
        for task, unit in [("train", "pairs_per_second"), ("decode", "documents_per_second")]:
            assert ratio[task] == pytest.approx(speed[name][unit] / speed["opennmt"][unit], abs=0.02)
