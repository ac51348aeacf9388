"""Reading folders of photos, with their embedded metadata and sidecars."""
