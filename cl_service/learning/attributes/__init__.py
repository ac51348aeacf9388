"""Learning a single-valued attribute, whose values compete, from partly wrong examples."""
