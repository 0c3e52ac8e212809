"""How many trainings run at once, on which GPU, and what becomes of one that stops beside others."""

from contextlib import ExitStack

import pytest
import torch

from gpg.errors import TrainingError
from gpg.pipeline.training import gpus
from gpg.pipeline.training import workers as workers_module
from gpg.pipeline.training.gpus import least_used
from gpg.pipeline.training.workers import Worker, side_by_side, workers
from gpg.settings.schema import ComputeSettings


@pytest.fixture
def host(monkeypatch):
    def with_cards(free_gb, cores=16):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(len(free_gb)))))
        monkeypatch.setattr(workers_module, "choose_device", lambda _: torch.device("cuda"))
        monkeypatch.setattr(gpus, "free_bytes", lambda: [free * 2**30 for free in free_gb])
        monkeypatch.setattr(torch, "get_num_threads", lambda: cores)

    return with_cards


@pytest.mark.parametrize(
    ("free_gb", "cores", "expected"),
    [([78], 16, 4), ([23], 16, 2), ([5], 16, 1), ([78], 2, 2), ([78, 10], 16, 5), ([78, 78], 1, 2)],
)
def test_a_card_takes_as_many_trainings_as_memory_and_cores_allow(host, free_gb, cores, expected):
    host(free_gb, cores)
    assert len(workers(ComputeSettings(), 7, small=True)) == expected
    assert len(workers(ComputeSettings(), 7, small=False)) == len(free_gb)
    assert len(workers(ComputeSettings(), 1, small=True)) == 1
    for jobs in (1, 6):
        assert len(workers(ComputeSettings(jobs=jobs), 7, small=True)) == jobs


def test_a_card_whose_memory_cannot_be_read_has_one_seat(monkeypatch):
    monkeypatch.setattr(gpus, "_PRINT_FREE", "raise SystemExit(1)")
    assert gpus.seats_by_memory(["0", "1"]) == {"0": 1, "1": 1}
    monkeypatch.setattr(gpus, "_PRINT_FREE", f"print(0, {3 * gpus.SEAT_BYTES})")
    assert list(gpus.seats_by_memory(["0", "1"]).items()) == [("1", 3), ("0", 1)]


def test_trainings_spread_over_the_gpus_and_free_them(tmp_path):
    seats = {"0": 1, "1": 1}
    with least_used(seats, tmp_path) as first:
        with least_used(seats, tmp_path) as second, least_used(seats, tmp_path) as third:
            assert (first, second, third) == ("0", "1", "0")
        with least_used(seats, tmp_path) as later:
            assert later == "1"


def test_a_full_card_gets_a_second_training_only_when_no_other_has_room(tmp_path):
    with ExitStack() as held:
        taken = [held.enter_context(least_used({"0": 3, "1": 1}, tmp_path)) for _ in range(5)]
    assert taken == ["0", "1", "0", "0", "1"]


def run_with_a_fault(seats, faults, events):
    class Watched(Worker):
        def close(self):
            events.append("closed")

    def work(item, worker):
        events.append(item)
        if item == "b" and events.count("b") <= faults:
            raise TrainingError("b: training stopped.")

    side_by_side(work, ["a", "b", "c"], [Watched(ComputeSettings(), {}, seats) for _ in range(2)])


def test_a_training_that_stops_on_a_shared_gpu_goes_on_when_the_others_have_let_go_of_it():
    run_with_a_fault({"0": 2}, faults=1, events=(events := []))
    assert sorted(events[:3]) == ["a", "b", "c"]
    assert events[3:] == ["closed", "closed", "b", "closed"]


@pytest.mark.parametrize(("seats", "tries"), [({"0": 2}, 2), ({"0": 1, "1": 1}, 1), ({}, 1)])
def test_a_fault_that_is_not_from_sharing_is_reported(seats, tries):
    with pytest.raises(TrainingError, match="b: training stopped"):
        run_with_a_fault(seats, faults=2, events=(events := []))
    assert events.count("b") == tries
