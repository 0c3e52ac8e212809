"""The stages that align and train."""
