"""One script for each step of project.yml, run as `python -m project.scripts.<step>`."""
