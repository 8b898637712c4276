"""zarr v3."""
