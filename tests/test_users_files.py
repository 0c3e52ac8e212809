"""What a user keeps in a model's or the report's folder survives the pipeline, and stays on this machine."""

from pathlib import Path

import pytest

from gpg.files import write_files
from gpg.model.folder import TrainedModel
from gpg.pipeline.publishing.users_files import WRITTEN, new_report, own_report
from gpg.tracking.registry import own_files
from stages import export, train


def report(folder, **files):
    with new_report(folder) as new:
        write_files(new, {f"{name}.md": text.encode() for name, text in files.items()})


def texts(folder):
    files = (file for file in folder.rglob("[!.]*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_text() for file in files}


def test_a_report_replaces_its_own_files_and_no_other(tmp_path):
    folder = tmp_path / "report"
    report(folder, page="old", dropped="old", edited="old")
    write_files(folder, {"notes/todo.md": b"mine", "edited.md": b"first"})
    (folder / ".#page.md").symlink_to("an editor's lock")
    report(folder, page="new", edited="new")
    (folder / "edited.md").write_text("second")
    report(folder, page="new", edited="new")
    ours = {"page.md": "new", "edited.md": "new"}
    yours = {"notes/todo.md": "mine", "edited.yours.md": "first", "edited.yours1.md": "second"}
    assert texts(folder) == ours | yours
    assert {name: text.decode() for name, text in own_report(folder).items() if name != WRITTEN} == ours


def test_a_report_of_a_release_keeps_what_is_not_written_again(tmp_path):
    write_files(tmp_path / "report", {"page.md": b"old", "notes.md": b"mine"})
    report(tmp_path / "report", page="new")
    assert texts(tmp_path / "report") == {"page.md": "new", "notes.md": "mine"}


def test_a_report_that_fails_leaves_the_folder_as_it_was(tmp_path):
    report(tmp_path / "report", page="old")
    with pytest.raises(InterruptedError), new_report(tmp_path / "report"):
        raise InterruptedError
    assert texts(tmp_path / "report") == {"page.md": "old"}


def test_an_export_keeps_notes_and_an_edited_card_and_registers_neither(plan):
    plan({"k_sweep": [], "profiles.smoke.train.max_steps": 2})
    train.main("toy", "seq2seq")
    export.main("toy", "seq2seq")
    folder = Path("models/toy/seq2seq")
    ours, card = {file.name for file in folder.iterdir()}, (folder / "README.md").read_text()
    write_files(folder, {"NOTES.md": b"notes", "README.md": b"my card"})
    export.main("toy", "seq2seq")
    assert [(folder / name).read_text() for name in ("NOTES.md", "README.yours.md")] == ["notes", "my card"]
    assert TrainedModel.load(folder).card == card
    with own_files(folder) as registered:
        assert {file.name for file in registered.iterdir()} == ours
