"""Running on dask: over files, over the blocks of one image, and lazily on dask arrays."""
