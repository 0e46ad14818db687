import re

import pytest

from experiments import paradigms
from experiments.paradigms.common import comprehension, markup
from experiments.paradigms.curriculum.texts import Texts
from tests.support.processes import ROOT


def test_a_researcher_s_text_cannot_run_script_or_load_anything():
    hostile = "<script>alert(1)</script> ![x](http://example.invalid/x.png) [y](javascript:go())"
    html = markup.render(Texts(consent=f"**Bold** {hostile}", agree_button='"><b>'), {})
    assert "<strong>Bold</strong>" in html["consent"]
    assert not re.search('<script|<img|href="javascript', html["consent"])
    assert html["agree_button"] == "&quot;&gt;&lt;b&gt;"


@pytest.mark.parametrize(
    ("count", "filled"),
    [(1, "There is 1 round in about 1 minute."), (11, "There are 11 rounds in about 11 minutes.")],
)
def test_a_count_of_one_takes_the_singular(count, filled):
    text = "There are {task_count} rounds in about {minutes} minutes."
    assert markup.fill(text, {"task_count": count, "minutes": count}) == filled


def test_a_mistyped_placeholder_is_named():
    with pytest.raises(ValueError, match=r"\{minuets\}.*\{minutes\}"):
        markup.check_placeholders(Texts(consent="{minuets}"), {"minutes": 3})


def test_every_text_that_the_page_asks_for_exists():
    source = "".join(path.read_text() for path in ROOT.glob("frontend/src/**/*.ts"))
    asked = set(re.findall(r'\b(?:text|\w+Html|showReloadEnding)\("(\w+)"', source))
    offered = {name for p in paradigms.PARADIGMS for name in paradigms.load(p).Texts.model_fields}
    assert len(asked) > 30
    assert asked <= offered


def test_questions_are_read_however_they_are_spaced():
    [check] = comprehension.parse("\r\n Why?\r\n\r\n* [X]  Because \r\n-[] No idea\r\n[ ] Pass")
    assert check == comprehension.ComprehensionQuestion(
        "Why?", ["Because", "No idea", "Pass"], ["Because"]
    )


@pytest.mark.parametrize(
    "text",
    [
        "- [x] Yes",
        "Why?",
        "Why?\n- [ ] A\n- [ ] B",
        "Why?\n- [x] A\n- [x] B",
        "Why?\n- [x] A\n- [ ] A",
    ],
)
def test_an_unanswerable_question_is_refused(text):
    with pytest.raises(ValueError, match=r"Why\?|Yes"):
        comprehension.parse(text)
