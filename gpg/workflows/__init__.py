"""The steps that pipeline stages and commands share."""
