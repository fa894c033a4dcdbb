"""Where a façade is: grids, walls, and the reading and writing of rasters and vectors."""
