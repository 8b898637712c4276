"""What the window shows, as Qt models and signals, and all loading. No widgets."""
