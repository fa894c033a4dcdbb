"""Making the model, adapting it to a city, and scoring it."""
