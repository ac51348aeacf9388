"""From folders and manifests to image records and labels."""
