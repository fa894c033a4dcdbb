"""The recipe of the shipped model. It needs the `train` extra; see docs/model.md."""
