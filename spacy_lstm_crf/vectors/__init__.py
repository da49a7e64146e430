"""Word vectors: loading them from pipelines and text files, and pruning them."""
