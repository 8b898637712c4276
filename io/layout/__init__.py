"""Where an array's bytes lie, and what it costs to read them."""
