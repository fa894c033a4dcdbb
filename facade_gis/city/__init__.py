"""City models: their walls, the cutting of openings, and one reader and writer for each format."""
