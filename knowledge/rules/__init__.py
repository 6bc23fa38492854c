"""What a read means, as pure functions of observations, kinds and a time passed in."""
