"""One result, rendered to the terminal, JSON, JUnit and GitHub."""
