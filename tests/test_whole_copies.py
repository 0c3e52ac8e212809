"""The rule that keeps a copied word whole, against the same rule said one piece at a time."""

import pytest
import torch

from gpg.decoding.whole_copies import WholeCopies
from gpg.text.tokenizer import load_tokenizer


def allowed(piece, probs, ids, inner, pointing, last, copied_before):
    goes_on = [i for i in range(1, len(ids)) if inner[i] and ids[i - 1] == last]
    if sum(copied_before[i - 1] for i in goes_on) > 0.5 and piece not in [ids[i] for i in goes_on]:
        return False
    midword = [i for i, there in enumerate(ids) if there == piece and inner[i] and i not in goes_on]
    return sum(pointing[i] for i in midword) <= 0.5 * probs[piece]


@pytest.mark.parametrize("seed", range(5))
def test_restricting_by_position_is_restricting_by_piece(prepared, seed):
    tokenizer = load_tokenizer(prepared.folder)
    source = tokenizer.ids(["the assassins assert that the mill is a mirage"])[0]
    torch.manual_seed(seed)
    copies, zeroed = WholeCopies.begin(tokenizer, [source], torch.tensor([source])), 0
    for last in source:
        pointing = 0.9 * (4 * torch.randn(1, 1, len(source))).softmax(-1)
        probs = (0.1 * torch.randn(1, 1, len(tokenizer)).softmax(-1)).scatter_add(-1, copies.ids, pointing)
        given, inner, weights, before = (
            part[0, 0].tolist() for part in (probs, copies.inner, pointing, copies.copied)
        )
        kept = [allowed(piece, given, source, inner, weights, last, before) for piece in range(len(given))]
        copies = copies.restrict(probs, pointing, torch.tensor([[last]]))
        assert probs[0, 0].tolist() == [p * keep for p, keep in zip(given, kept, strict=True)]
        zeroed += kept.count(False)
    assert zeroed
