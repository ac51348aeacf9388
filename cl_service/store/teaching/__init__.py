"""Teaching sessions, and what is learnt from them."""
