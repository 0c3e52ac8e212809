"""The four models: one backbone, and heads that generate, copy or edit.

Shapes: B batch, S source, T target or beam, K candidates, V vocabulary, H hidden, E embedding, R rows.
"""
