"""Who may open a run, how answers are erased or unlinked, and the audit log."""
