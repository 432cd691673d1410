"""Dagster's view of the product, and the only code that imports Dagster.

Steps (`data_steps`, `study_steps`, `output_steps`) say what each asset reads and does. `pipeline` skips or builds a
step, `assets` makes it a Dagster asset, and `refresh` runs them all.
"""
