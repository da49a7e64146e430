"""The HTTP server and the Presidio adapter. Each needs an extra, so neither is imported here."""
