PER: A person.
LOC:
  description: A town.
  examples: [Oslo]
ORDER:
  regex: 'ORD-\d+'
