"""Loads a Hugging Face encoder by name or folder."""

from typing import Any

from gpg.errors import DataError, first_line


def load_encoder(name: str, setting: str) -> tuple[Any, Any]:
    """Returns the tokenizer and the frozen model. `setting` is the param that named it."""
    import transformers  # Takes seconds, and most stages never need it.

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        model = transformers.AutoModel.from_pretrained(name, dtype="float32")
    except (OSError, ValueError) as error:
        raise DataError(
            f"{setting}: cannot load '{name}' ({first_line(error)}). "
            "Check the name and the network, or give a local folder."
        ) from None
    if model.config.is_encoder_decoder:
        model = model.get_encoder()
    return tokenizer, model.eval().requires_grad_(False)
