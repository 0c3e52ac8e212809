"""Tiny random encoder-decoders, saved as the Hugging Face hub has them, that can spell the toy task."""

from string import ascii_letters, digits

import tokenizers
import torch
import toy
import transformers

TEXTS = [f"{pair.source} {pair.summary}" for pair in toy.pairs(300)]


def write_t5(folder, tied=True):
    """With an output table of its own, it is laid out like Flan-T5."""
    words = sorted({word for text in TEXTS for word in text.split()})
    pieces = [
        *(f"▁{word}" for word in [*words, "summarize"]),
        "▁",
        '."',
        *ascii_letters,
        *digits,
        *".,:'\"/<>",
    ]
    vocabulary = [(piece, 0.0) for piece in ("<pad>", "</s>", "<unk>")] + [(piece, -5.0) for piece in pieces]
    transformers.T5Tokenizer(vocab=vocabulary, extra_ids=2).save_pretrained(folder)
    config = transformers.T5Config(
        vocab_size=len(vocabulary) + 7,
        **{"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 4},
        decoder_start_token_id=0,
        dropout_rate=0.0,
        tie_word_embeddings=tied,
        task_specific_params={"summarization": {"prefix": "summarize: "}},
    )
    torch.manual_seed(0)
    model = transformers.T5ForConditionalGeneration(config)
    if not tied:
        model.lm_head.weight = torch.nn.Parameter(0.3 * torch.randn_like(model.lm_head.weight))
    return _save(model, folder)


def write_long_t5(folder):
    """With transient-global attention, whose blocks are shorter than the toy task's sources."""
    size = transformers.AutoConfig.from_pretrained(write_t5(folder)).vocab_size
    config = transformers.LongT5Config(
        vocab_size=size,
        **{"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 4},
        **{"encoder_attention_type": "transient-global", "local_radius": 3, "global_block_size": 4},
        decoder_start_token_id=0,
        n_positions=600,
        task_specific_params={"summarization": {"prefix": "summarize: "}},
    )
    torch.manual_seed(0)
    return _save(transformers.LongT5ForConditionalGeneration(config), folder)


def write_bart(folder, bias=0.0, **changes):
    """As in bart-large-cnn, the decoder starts from the end token, and <s> is forced after it."""
    learned = tokenizers.ByteLevelBPETokenizer()
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    learned.train_from_iterator([*TEXTS, *["it's"] * 9], 520, special_tokens=special, show_progress=False)
    folder.mkdir(exist_ok=True)
    learned.save_model(str(folder))
    transformers.BartTokenizer.from_pretrained(folder).save_pretrained(folder)
    config = transformers.BartConfig(
        vocab_size=learned.get_vocab_size(),
        **{"d_model": 32, "encoder_layers": 1, "encoder_attention_heads": 2, "encoder_ffn_dim": 48},
        **{"decoder_layers": 2, "decoder_attention_heads": 4, "decoder_ffn_dim": 48},
        max_position_embeddings=64,
        init_std=0.2,
        dropout=0.0,
    )
    config.update(changes)
    torch.manual_seed(0)
    model = transformers.BartForConditionalGeneration(config)
    model.generation_config.forced_bos_token_id = 0
    model.final_logits_bias[0, 7] = bias
    return _save(model, folder)


def write_without_tokenizer_json(folder, family):
    """An mT5 or a Pegasus. As on the hub, its only tokenizer file is SentencePiece's."""
    import sentencepiece

    folder.mkdir()
    with (folder / "spiece.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(TEXTS),
            model_writer=file,
            **{"vocab_size": 70, "pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1, "minloglevel": 2},
            user_defined_symbols=["<n>"],
        )
    shared = {"d_model": 32, "decoder_start_token_id": 0}
    if family == "mt5":
        config = transformers.MT5Config(d_kv=8, d_ff=48, num_layers=1, num_heads=4, **shared)
    else:
        sizes = {"layers": 1, "attention_heads": 4, "ffn_dim": 48}
        sides = {f"{side}_{name}": size for name, size in sizes.items() for side in ("encoder", "decoder")}
        config = transformers.PegasusConfig(max_position_embeddings=64, init_std=0.2, **sides, **shared)
    config.save_pretrained(folder)
    config.vocab_size = len(transformers.AutoTokenizer.from_pretrained(folder))
    torch.manual_seed(0)
    return _save(transformers.AutoModelForSeq2SeqLM.from_config(config), folder)


def _save(model, folder):
    with torch.no_grad():
        # Left as it is, a random model repeats its last token whatever the source, and never ends.
        for name, weight in model.named_parameters():
            if "EncDecAttention" in name:
                weight *= 3
        model.lm_head.weight[model.config.eos_token_id] *= 2
    model.save_pretrained(folder)
    return folder
