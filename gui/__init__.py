"""The widgets. They reach data only through `model`."""
