"""Serving a pipeline: the HTTP server and the Presidio adapter."""
