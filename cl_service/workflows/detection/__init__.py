"""Finding concepts inside images."""

# Weaker boxes are stored, but by default neither listed nor shown.
MIN_SCORE = 0.1
