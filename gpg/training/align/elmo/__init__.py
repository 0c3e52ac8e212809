"""ELMo (Peters et al. 2018): our own module, and the real AllenNLP as its reference."""
