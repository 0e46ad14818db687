"""A study and its design: drafts, versions, places, follow-ups and teams."""
