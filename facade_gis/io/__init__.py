"""Reading and writing pictures, rasters, vectors, tables and folders of results."""
