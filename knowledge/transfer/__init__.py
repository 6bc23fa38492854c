"""Import and export: files to observations, and back."""
