"""What differs between writing systems."""

# For a character class. Each character of these scripts, which have no spaces, counts as a word.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
# No-break and thin spaces, which typesetting puts between words in place of a plain space.
UNUSUAL_SPACES = "\u00a0\u2007\u2009\u202f"
