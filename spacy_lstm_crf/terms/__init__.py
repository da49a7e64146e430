"""Term lists: reading them, matching them in text, and turning the matches into weak labels."""
