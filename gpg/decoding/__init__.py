"""The searchers (start at searcher.py), and the beam search that ours runs."""
