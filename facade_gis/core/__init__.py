"""The values that the stages hand each other, class codes and errors."""
