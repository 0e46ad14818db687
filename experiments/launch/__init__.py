"""What a researcher looks at before opening a study: the checklist and the protocol."""
