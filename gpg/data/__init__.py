"""Text on its way to the model: corpora, file readers, the tokenizer, token stores and batches."""
