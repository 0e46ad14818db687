"""This package holds what every app needs: access rules, storage, tables and settings forms."""
