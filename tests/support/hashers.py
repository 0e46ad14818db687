from django.contrib.auth.hashers import PBKDF2PasswordHasher


class QuickHasher(PBKDF2PasswordHasher):
    """This hasher is quick, and a real server can still check the passwords that it stores."""

    iterations = 1
