from django.apps import AppConfig


class PsychlabConfig(AppConfig):
    name = "psychlab"

    def ready(self) -> None:
        # Makes ours the Celery app through which `jobs` sends its tasks.
        from . import celery  # noqa: F401
