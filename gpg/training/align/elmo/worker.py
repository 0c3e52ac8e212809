"""Serves the real AllenNLP's ELMo to `reference.py`. Runs as a script on Python 3.10, without gpg.

Arguments: the options file, the weights file, a device. Once loaded, it writes a line with the device in use.
A request is a line of JSON: a list of sentences, each a list of one or more words. The reply is each
sentence's (3, words, dim) array as raw float32. The end of its input ends it, so it goes with its parent.
"""

import json
import os
import sys

import torch


def usable(device: str) -> str:
    """This old torch has no kernels for recent GPUs."""
    try:
        torch.ones(1, device=device).add(1).item()
    except (AssertionError, RuntimeError):
        return "cpu"
    return device


def serve(options: str, weights: str, device: str) -> None:
    # Whatever the libraries print must stay out of the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    from allennlp.modules.elmo import _ElmoBiLm, batch_to_ids

    torch.set_grad_enabled(False)
    torch.backends.cudnn.allow_tf32 = False
    device = usable(device)
    model = _ElmoBiLm(options, weights).to(device).eval()
    replies.write(f"{device}\n".encode())
    replies.flush()
    for request in sys.stdin.buffer:
        sentences = json.loads(request)
        # AllenNLP would start each batch from the LSTM state that the last one left.
        model._elmo_lstm.reset_states()
        layers = torch.stack(model(batch_to_ids(sentences).to(device))["activations"], dim=1).cpu()
        for sentence, padded in zip(sentences, layers, strict=True):
            replies.write(padded[:, 1 : len(sentence) + 1].numpy().tobytes())
        replies.flush()


if __name__ == "__main__":
    serve(*sys.argv[1:])
