"""This package plans a study: it simulates the power that a number of participants gives."""
