"""Arrays in, small frozen dataclasses out. Pixels only: no files and no map coordinates."""
