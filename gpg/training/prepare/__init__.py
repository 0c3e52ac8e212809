"""From a raw corpus to what training reads: clean pairs, a vocabulary, token ids."""
