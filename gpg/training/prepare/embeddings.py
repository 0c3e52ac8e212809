"""Starting vectors for our pieces, from a pretrained model's embedding table."""

import logging

import numpy as np

from gpg.model.backbones.pretrained import load_encoder
from gpg.text.tokenizer import Tokenizer

log = logging.getLogger(__name__)

# How far a piece that the pretrained model lacks is moved from the mean of its parts, so that no
# two pieces share a row: a frozen table could never tell them apart.
NOISE = 0.7


def pretrained_table(tokenizer: Tokenizer, name: str) -> np.ndarray:
    """(V, width), centred and rotated to its principal axes: the first E columns are the best E."""
    their_tokenizer, model = load_encoder(name, "prepare.embeddings")
    theirs = model.get_input_embeddings().weight.numpy()
    pieces = tokenizer.pieces()
    parts = their_tokenizer([piece.strip() for piece in pieces], add_special_tokens=False)["input_ids"]
    _warn_if_foreign(name, pieces, parts, their_tokenizer.unk_token_id)
    whole = np.array([len(ids) == 1 for ids in parts])
    for index, piece in enumerate(pieces):
        inner = their_tokenizer.convert_tokens_to_ids(f"##{piece}") if piece[:1].isalnum() else None
        if inner not in (None, their_tokenizer.unk_token_id):
            parts[index] = [inner]
            whole[index] = True
        elif not piece.startswith(" ") or "\t" in piece:
            whole[index] = False

    known = np.array([bool(ids) for ids in parts])
    table = np.zeros((len(pieces), theirs.shape[1]))
    table[known] = [theirs[ids].mean(axis=0) for ids in parts if ids]
    table[known] -= table[known].mean(axis=0)
    _, axes = np.linalg.eigh(table.T @ table)
    table = table @ axes[:, ::-1]

    _, first = np.unique(table.round(6), axis=0, return_index=True)
    moved = ~whole | ~np.isin(np.arange(len(table)), first)
    noise = np.random.default_rng(0).standard_normal(table.shape) * table.std()
    table[moved] += NOISE * noise[moved]
    return table.astype(np.float32)


def _warn_if_foreign(name: str, pieces: list[str], parts: list[list[int]], unknown: int | None) -> None:
    words = [(piece.strip(), ids) for piece, ids in zip(pieces, parts, strict=True) if piece[:1] == " "]
    foreign = sum(unknown in ids or len(ids) > max(2, 0.6 * len(word)) for word, ids in words)
    if foreign > 0.3 * len(words):
        log.warning(
            "%s does not fit this text: its tokenizer can only spell out %d%% of our words. "
            "Set prepare.embeddings and align.encoder to a multilingual model.",
            name,
            100 * foreign / len(words),
        )
