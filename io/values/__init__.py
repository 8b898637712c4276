"""Changing how numbers are stored: type, fill value, packing, time units and precision."""
