"""Moving an array's values into new chunks: under a memory budget, resumably, and read back afterwards."""
