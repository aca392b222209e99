"""Jobs in worker processes, here or on a dask cluster, with time limits and one thread each."""
