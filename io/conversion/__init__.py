"""Any array, subtree or store, into a new store of any format."""
