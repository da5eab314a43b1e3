"""The four steps as plain functions: ingest, verify, resample, write.

`workspace_run` chains them over a workspace and `direct` over files. Nothing here imports Prefect.
"""
