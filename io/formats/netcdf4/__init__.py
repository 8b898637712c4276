"""netCDF-4, and plain HDF5 as far as it fits."""
