"""What the project's code defines, and how it changes."""
