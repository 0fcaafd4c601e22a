"""The circumstances of a photo, each as one of a few classes."""
