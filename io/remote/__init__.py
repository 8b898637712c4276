"""Stores on a web server or in a bucket. obstore is imported only once one is opened."""
