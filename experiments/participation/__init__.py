"""A participant's run, from the link to the completion code, and the API that serves it."""
