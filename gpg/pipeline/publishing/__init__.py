"""The stages that write models/ and the report, and fill MLflow."""
