"""One reader for each kind of file. Each gives records, from which `Doc`s are built."""
