"""What all paradigms share: the interface, plans, records, settings, texts and quality rules."""
