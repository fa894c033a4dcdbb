"""What gives views of a wall: a picture, a photo, or the textures of a city model."""
