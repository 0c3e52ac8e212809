"""The store of costly results, and what goes into their keys."""
