"""Which texts to label or check next, and those texts as an annotation tool imports them."""
