"""Candidates: the source positions that training lets each target token point at."""
