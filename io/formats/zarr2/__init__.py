"""zarr v2, with xarray's and NCZarr's additions."""
