"""The tracers (start at tracer.py), which give each word its source, and the page that shows it."""
