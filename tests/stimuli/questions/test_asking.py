import re
from collections import Counter, defaultdict

import pytest

from stimuli.questions import asking, scenes


@pytest.fixture(scope="module", params=[0, 1, 2])
def made(request):
    drawn = scenes.draw(scenes.Recipe(scenes=scenes.MIN_SCENES, seed=request.param))
    rows = defaultdict(list)
    for solid in drawn.solids():
        rows[solid.scene].append(solid)
    return rows, asking.ask(drawn, request.param)


def answer_by_reading(text, solids):
    """Answer from the words alone, sharing nothing with the code that writes the questions."""

    def fitting(words):
        return [s for s in solids if set(words.split()) <= {s.size, s.colour, s.shape, "solid"}]

    def the(words):
        [only] = fitting(words)
        return only

    if found := re.fullmatch(r"Is there a (.*)\?", text):
        return "yes" if fitting(found[1]) else "no"
    if found := re.fullmatch(r"How many (.*)s are there\?", text):
        return str(len(fitting(found[1])))
    if found := re.fullmatch(r"What colour is the (.*)\?", text):
        return the(found[1]).colour
    if found := re.fullmatch(r"Which is larger, the (.*) or the (.*)\?", text):
        [larger] = [words for words in found.groups() if the(words).size == "large"]
        return larger.removesuffix(" solid")
    named = the(re.fullmatch(r"What is just left of the (.*)\?", text)[1])
    return max((s for s in solids if s.x_px < named.x_px), key=lambda s: s.x_px).shape


def test_every_answer_is_what_a_reader_of_the_scenes_data_gives(made):
    rows, questions = made
    assert [answer_by_reading(q.question, rows[q.scene]) for q in questions] == [
        q.answer for q in questions
    ]


def test_scenes_have_two_to_five_different_solids_and_the_tests_are_new(made):
    rows, questions = made
    assert {len(solids) for solids in rows.values()} == {2, 3, 4, 5}
    contents = [
        {(s.shape, s.colour, s.size): s.x_px // scenes.PLACE_WIDTH_PX for s in solids}
        for solids in rows.values()
    ]
    assert list(map(len, contents)) == list(map(len, rows.values()))
    assert len({frozenset(each.items()) for each in contents}) == scenes.MIN_SCENES
    train, test = ({q.scene for q in questions if q.split == side} for side in ("train", "test"))
    assert (train & test, len(test) > 90) == (set(), True)


def test_answers_are_balanced_within_each_wording_and_kinds_are_the_same_size(made):
    _, questions = made
    counts = defaultdict(Counter)
    for each in questions:
        counts[each.split, each.question][each.answer] += 1
    assert {len(set(answers.values())) for answers in counts.values()} == {1}
    kinds = asking.summarise(questions)
    for side in ("train", "test"):
        sizes = [each[side] for each in kinds.values()]
        assert max(sizes) - min(sizes) <= 3
    chances = {kind: each["chance"] for kind, each in kinds.items()}
    assert 1 / 4 < chances.pop("left") < 1 / 3
    assert chances == {"exists": 1 / 2, "count": 1 / 4, "colour": 1 / 4, "larger": 1 / 2}
