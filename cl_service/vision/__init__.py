"""From image files to pictures, embeddings and regions."""
