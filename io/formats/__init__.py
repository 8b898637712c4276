"""One adapter per format: its factory, and where its metadata and chunks live."""
