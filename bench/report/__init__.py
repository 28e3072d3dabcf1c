"""The figures as Markdown, for the terminal, the docs and the README."""
