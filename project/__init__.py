"""The data and scripts of the spaCy project in project.yml. Not part of the wheel."""
