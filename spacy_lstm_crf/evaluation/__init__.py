"""What a pipeline gets right and wrong on annotated data, as figures and as a page.

`comparison` turns docs into entities to compare, `scores` and `confidence` measure them,
`mistakes` sorts the errors, `figures` gathers all of it, and `page` draws it. `versions`
compares two pipelines, and `recall` chooses thresholds, and `summary` puts a score in words.
"""
