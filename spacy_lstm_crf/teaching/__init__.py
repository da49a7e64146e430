"""Distillation's first half: from teachers and raw text to teacher-labelled documents.

`registry` turns a `--teacher` string into a `protocol.Teacher`. `annotating` has each teacher label
the `passages` into the `store`. `combiner` merges their answers, by `voting` or by `stacking`, and
`pseudo_labels` makes the student's documents of the result.

spaCy imports this package for a factory, so this module imports nothing.
"""
