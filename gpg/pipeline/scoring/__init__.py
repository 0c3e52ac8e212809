"""The stages that decode, score and analyse."""
