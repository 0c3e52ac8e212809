"""What `gpgsum align` prints."""

from collections.abc import Sequence

from gpg.corpora.links import format_links
from gpg.model.folder import TrainedModel
from gpg.text.sentences import marks_to_lines, tokens_with_marks
from gpg.tracing.links import link_words


def link_lines(
    model: TrainedModel, sources: Sequence[str], summaries: Sequence[str], prior: bool
) -> list[str]:
    found = link_words(model, list(map(marks_to_lines, sources)), list(map(marks_to_lines, summaries)))
    lines = []
    for source, summary, links in zip(sources, summaries, found, strict=True):
        # Tokens count in the texts as given, where a sentence mark may be one.
        in_source, in_summary = tokens_with_marks(source), tokens_with_marks(summary)
        linked = enumerate(links.prior if prior else links.posterior)
        lines.append(format_links((in_source[i], in_summary[j]) for j, i in linked))
    return lines
