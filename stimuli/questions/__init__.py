"""Visual question answering: scenes of solids as data, questions about them, and their features."""
