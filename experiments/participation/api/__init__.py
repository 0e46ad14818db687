"""The participant API. docs/operating/architecture.md walks through it."""
