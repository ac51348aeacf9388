"""Learn visual concepts from noisily labelled images, and query them in SQL."""
