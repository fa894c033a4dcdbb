"""Stages joined into whole jobs: files in, a `Result` out."""
