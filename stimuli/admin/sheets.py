from dataclasses import dataclass, field

from stimuli.models import Stimulus, StimulusSet

MAX_CELLS_PER_ROW = 24


@dataclass
class Cell:
    stimulus: Stimulus
    image_count: int = 0


@dataclass
class Row:
    title: str
    image_count: int = 0
    cells: dict[str, Cell] = field(default_factory=dict)


def contact_sheet(stimulus_set: StimulusSet) -> list[Row]:
    """Make a row for each class, with one image of each of its first instances."""
    rows: dict[tuple[bool, str], Row] = {}
    shown = stimulus_set.stimuli.exclude(role=Stimulus.Role.SPARE)
    for stimulus in shown.order_by("-role", "name"):
        is_solid = stimulus.role == Stimulus.Role.SOLID
        title = "Solids, for practice and catch trials" if is_solid else stimulus.class_name
        row = rows.setdefault((is_solid, title), Row(title))
        row.image_count += 1
        if stimulus.instance in row.cells or len(row.cells) < MAX_CELLS_PER_ROW:
            row.cells.setdefault(stimulus.instance, Cell(stimulus)).image_count += 1
    return [rows[key] for key in sorted(rows)]
