"""The wiki: what a new teammate should read, as Markdown files."""
