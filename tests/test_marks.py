"""Sentence marks are line breaks to a model, and spans still point into the text as given."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import gpg
from gpg.cli import app
from gpg.text.sentences import marks_to_lines, span_with_marks
from gpg.text.words import word_spans

PIECES = ["<s>", "</s>", "<t>", "</t>", "<n>", "<q>", "</q>", " ", "  ", "\n", "\xa0", "mill", "é", ".", "<"]
SOURCE, SUMMARY = "<s>  the closure of </s> <s> the old mill </s>", "<t> mill </t><t> closes </t>"


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_a_span_cuts_the_same_word_from_the_text_as_given(text):
    read, moved = marks_to_lines(text), span_with_marks(text)
    spans = word_spans(read)
    assert [text[slice(*moved(span))] for span in spans] == [read[slice(*span)] for span in spans]
    assert list(map(moved, spans)) == sorted(set(map(moved, spans)))


def test_marks_move_only_the_spans_in_a_command_and_in_python(trained):
    def command(*arguments):
        row = json.dumps({"text": SOURCE, "summary": SUMMARY})
        arguments = [*arguments, "--model", str(trained("gpg"))]
        return CliRunner().invoke(app, arguments, input=row, catch_exceptions=False).stdout

    model, plain = gpg.load(trained("gpg")), marks_to_lines(SOURCE)
    results = {
        "trace": (model.trace([SOURCE], [SUMMARY]), model.trace([plain], [marks_to_lines(SUMMARY)])),
        "summarize": (model.summarize([SOURCE]), model.summarize([plain])),
    }
    for name, ((marked,), (unmarked,)) in results.items():
        assert json.loads(command(name, "--json")) == marked.as_dict()
        assert any(word.source_span for word in marked.words)
        for word, twin in zip(marked.words, unmarked.words, strict=True):
            assert (word.text, word.mode, word.support) == (twin.text, twin.mode, twin.support)
            assert marked.summary[slice(*word.summary_span)] == word.text
            if twin.source_span:
                assert SOURCE[slice(*word.source_span)] == plain[slice(*twin.source_span)]
    assert results["trace"][0][0].summary == SUMMARY
    links = [link.split("-") for link in command("align", "-").split()]
    assert [SUMMARY.split()[int(j)] for _, j in links] == ["mill", "closes"]
    assert [SOURCE.split()[int(i)] for i, _ in links] == ["mill", "closure"]
