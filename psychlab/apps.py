from django.apps import AppConfig


class PsychlabConfig(AppConfig):
    name = "psychlab"

    def ready(self) -> None:
        # This import sets the default Celery app, through which `jobs` sends its tasks.
        from . import celery  # noqa: F401
