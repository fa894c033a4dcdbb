"""Many items at once: on this machine's cores or a Dask cluster, and resumed after any stop."""
