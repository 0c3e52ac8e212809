"""One script per stage of dvc.yaml: read params, call gpg, write outputs."""
