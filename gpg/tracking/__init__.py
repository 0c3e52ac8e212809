"""Runs and registered models. The only importer of MLflow."""
