"""What is known, how old it is, and the doors to it."""
