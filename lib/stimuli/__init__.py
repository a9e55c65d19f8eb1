"""What the models see: image sets, scenes, noise images and letters."""
