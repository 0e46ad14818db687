"""A search's budget is the number of tasks that it may train."""

from analysis.continual.orders import Curricula

# The default is a share of the tasks of a full sweep, within these bounds.
PERCENT = 4
MIN_CURRICULA, MAX_TASKS = 20, 5000


def default(curricula: Curricula) -> int:
    share = min(sum(curricula.nodes_by_depth) * PERCENT // 100, MAX_TASKS)
    return max(share, MIN_CURRICULA * curricula.task_count)
