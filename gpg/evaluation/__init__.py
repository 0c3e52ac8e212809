"""Metrics, the lead baseline and significance tests."""
