"""plan → legs → check: the pipeline, spread over the jobs of a workflow."""
