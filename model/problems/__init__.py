"""What checks have found in the open stores. The rules are imported on a worker thread, when first needed."""
