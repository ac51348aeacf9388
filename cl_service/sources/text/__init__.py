"""From tags, titles and captions to labels."""
