"""From labels and judgements to concepts and their matches."""
