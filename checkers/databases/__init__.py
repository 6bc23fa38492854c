"""What the `sql` checker needs in order to query a database without being able to change it."""
