"""The participant API. docs/api.md walks through it."""
