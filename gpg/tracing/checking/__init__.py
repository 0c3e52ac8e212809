"""Checks a summary against its source. The trace finds each sentence's passage, and entailment judges it."""
