"""What the stages of dvc.yaml do, in their order.

intake.py     Takes in the files that params.yaml names, once that has passed checks.py.
plan.py       What params.yaml comes to for one corpus: its settings, and its runs (runs.py).
results/      The store, which keeps each costly result under a key that says how it was made.
training/     Aligns, and trains runs side by side.
scoring/      Decodes, scores and analyses them.
publishing/   Writes models/ and the report, and fills MLflow.
"""
