# One worker process per core.
name: local
