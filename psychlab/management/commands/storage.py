from datetime import timedelta
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from django.template.defaultfilters import filesizeformat

from psychlab.storage import lock, survey, sweep, usage

HOUR = timedelta(hours=1)
MAX_AGE_HOURS = 24 * 365 * 100
SHOWN_HOLDERS = 10


class Command(BaseCommand):
    help = "Show what takes the space, and free the files that nothing needs."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("--free", action="store_true", help="delete the unused files; studies can keep running")
        add(
            "--clear-cache",
            action="store_true",
            help="also delete cached results, and the uploads of imports that have stopped",
        )
        add(
            "--min-age-hours",
            type=float,
            default=survey.MIN_AGE / HOUR,
            metavar="HOURS",
            help="spare newer files (%(default)g); lower it only while nobody is importing",
        )
        add(
            "--trust-database",
            action="store_true",
            help="free even the files that are older than the database",
        )

    def handle(
        self,
        *,
        free: bool,
        clear_cache: bool,
        min_age_hours: float,
        trust_database: bool,
        **options: Any,
    ) -> None:
        if not 0 <= min_age_hours <= MAX_AGE_HOURS:
            raise CommandError(f"--min-age-hours must be from 0 to {MAX_AGE_HOURS:,}.")
        if (clear_cache or trust_database) and not free:
            raise CommandError("--clear-cache and --trust-database go only with --free.")
        min_age = min_age_hours * HOUR
        if not free:
            self._show(usage.add_up(survey.take(survey.find_cutoff(min_age))))
            return
        # This is not a job, since a full disk would have no room for the job's row.
        try:
            outcome = sweep.free(
                clears_cache=clear_cache, min_age=min_age, trusts_database=trust_database
            )
        except lock.BusyError:
            raise CommandError("A backup or another sweep is running. Try again later.") from None
        except sweep.ForeignFilesError as error:
            raise CommandError(error) from error
        self._show(measured := usage.after(outcome))
        usage.save(measured)

    def _show(self, measured: usage.Usage) -> None:
        rows = [("", [*usage.HEADINGS.values()])]
        rows += [(kind, list(map(filesizeformat, sizes))) for kind, sizes in measured.table()]
        lines = [f"{kind:24}" + "".join(f"{e:>21}" for e in cells) for kind, cells in rows]
        lines += ["", usage.describe_the_rest()]
        if largest := measured.holders()[:SHOWN_HOLDERS]:
            lines += ["", "The largest:"]
        for row, held in largest:
            lines.append(f"{filesizeformat(held.size_bytes):>10}  {row} ({row._meta.verbose_name})")
        lines += ["", measured.outcome] if measured.outcome else []
        # Django keeps a number and its unit together with a space that some terminals lack.
        self.stdout.write("\n".join(lines).replace("\xa0", " "))
