"""What the Data tab loads and how it is coloured: cost follows what is on screen."""
