"""One module for each format. `recognition` chooses among them."""
