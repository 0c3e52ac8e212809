"""What `gpgsum align` prints."""

from collections.abc import Sequence

from gpg.corpora.links import format_links
from gpg.model.folder import TrainedModel
from gpg.tracing.links import link_words


def link_lines(
    model: TrainedModel, sources: Sequence[str], summaries: Sequence[str], prior: bool
) -> list[str]:
    return [
        format_links((i, j) for j, i in enumerate(links.prior if prior else links.posterior))
        for links in link_words(model, sources, summaries)
    ]
