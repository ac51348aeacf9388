"""What people said: judgements, the pictures that they are about, and rules for labels."""
