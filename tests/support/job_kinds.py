"""Small jobs that leave a line in a file for each step they take."""

import time
from pathlib import Path


def count(attempt, log, to, pause_s=0):
    if Path(f"{log}.fail").exists():
        raise ValueError("The disk is on fire.")
    while attempt.progress_done < to:
        time.sleep(pause_s)
        with Path(log).open("a") as file:
            file.write(f"{attempt.job.title} {attempt.progress_done}\n")
        attempt.report(attempt.progress_done + 1)


def count_in_parts(attempt, parts, **arguments):
    for part in range(parts):
        attempt.add_part("count", arguments, name=f"part {part}", total=arguments["to"])


def repeat(attempt, log, every_s):
    with Path(log).open("a") as file:
        file.write("ran\n")
    attempt.again_in_s = every_s
