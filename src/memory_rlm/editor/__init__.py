"""Neovim: what of its buffers may be seen, and what the agent can do in it."""
