"""The steps of a comparison, over files or over a workspace. `steps.py` has their order. Nothing here uses Prefect."""
