"""One module for each checker type, named after it. The registry finds them here."""
