"""Image embeddings as evidence for labels."""
