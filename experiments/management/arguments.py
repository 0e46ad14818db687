import contextlib
from collections.abc import Iterator
from pathlib import Path

from django.contrib.auth.models import User
from django.core.management import CommandError

from experiments.errors import ActionRefusedError
from experiments.models import Study


def study_named(slug: str) -> Study:
    if study := Study.objects.filter(slug=slug).first():
        return study
    known = ", ".join(Study.objects.order_by("slug").values_list("slug", flat=True))
    raise CommandError(f"There is no study {slug!r}. The studies are: {known or 'none yet'}.")


def account_named(username: str | None) -> User | None:
    user = User.objects.filter(username=username).first()
    if username and user is None:
        raise CommandError(f"There is no account {username!r}.")
    return user


@contextlib.contextmanager
def export_errors(output: Path) -> Iterator[None]:
    try:
        yield
    except ActionRefusedError as error:
        raise CommandError(error) from error
    except OSError as error:
        raise CommandError(f"Cannot write to {output}: {error.strerror}.") from error
