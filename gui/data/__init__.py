"""The Data tab: image, line and table."""
