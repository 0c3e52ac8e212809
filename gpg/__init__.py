"""The Generalized Pointer Generator. The public Python API is what `__all__` lists."""

import os

# Every entry point passes through here before it imports one of these libraries.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("GX_ANALYTICS_ENABLED", "false")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

__all__: list[str] = []
