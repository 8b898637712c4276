"""The state behind the Layout and Dimensions tabs."""
