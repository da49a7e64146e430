"""From raw text and a teacher to a labelled corpus.

`passages` samples the text, `teachers` makes a spaCy pipeline of any teacher, and `shards` keeps
what it finds. spaCy imports this package for its factory, so it imports no Hugging Face code.
"""
