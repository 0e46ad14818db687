"""Money: what is owed, what the researcher decides, and the job that carries it out."""
