"""One module for each command. Its function is all that declares it."""
