"""What stored values mean: CF masking, packing and time, OME axes, and coordinates."""
