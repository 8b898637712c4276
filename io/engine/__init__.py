"""Reading and writing chunked values, the same way for every format."""
