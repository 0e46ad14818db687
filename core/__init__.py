"""What every app needs: access rules, stored files, users' tables and forms made from settings."""
