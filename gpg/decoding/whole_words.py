"""Keeps a search to words of the training text or of the document, so that it never splices two into one."""

from collections.abc import Sequence

import torch
from torch import Tensor

from gpg.data.lexicon import Lexicon
from gpg.data.tokenizer import Tokenizer


class WholeWords:
    def __init__(
        self, tokenizer: Tokenizer, sources: Sequence[Sequence[int]], end: int, device: torch.device
    ) -> None:
        """`sources` are without their end token."""
        self.tokenizer = tokenizer
        self.own = [Lexicon(tokenizer.split(source)) for source in sources]
        self.inner = ~torch.tensor(tokenizer.starts_word, device=device)  # (V,)
        self.starts = torch.zeros(len(sources), len(tokenizer), dtype=torch.bool, device=device)  # (B,V)
        self.starts[:, [end, *tokenizer.lexicon.after(())]] = True
        for document, lexicon in enumerate(self.own):
            self.starts[document, list(lexicon.after(()))] = True

    def allowed(self, tokens: Tensor, documents: Sequence[int]) -> Tensor:
        """What may follow each hypothesis (B,T,length) of these documents: (B,T,V)."""
        known, going_on = self.tokenizer.lexicon, []
        whole: list[bool] = []
        for document, hypotheses in zip(documents, tokens.tolist(), strict=True):
            own = self.own[document]
            for hypothesis in hypotheses:
                word = self.tokenizer.split(hypothesis)[-1] if hypothesis else ()
                if word:
                    first = len(whole) * len(self.inner)
                    going_on += [first + piece for piece in known.after(word) | own.after(word)]
                whole.append(not word or word in known.words or word in own.words)
        allowed = (
            torch.tensor(whole, device=tokens.device).view(*tokens.shape[:2], 1)
            & self.starts[list(documents), None]
        )
        allowed.view(-1)[going_on] = True
        return allowed
