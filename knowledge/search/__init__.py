"""Finding facts by their words and by their meaning, and ranking them."""
