"""From a source to stored images, labels and embeddings."""
