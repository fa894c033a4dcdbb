"""One module for each command. Its function's signature and docstring are all that declares it.

A module may also set `BATCH` to "pictures", or to "walls" if it runs on wall layers too, and
list in `ONE_INPUT` the options that make no sense for many inputs.
"""
