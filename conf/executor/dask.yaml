# A dask.distributed cluster at executor.address, or else a local one.
name: dask
