"""`recado campaign`: a client of the public REST API, and of nothing else."""
