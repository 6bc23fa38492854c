"""One function for each change of state, shared by every door."""
