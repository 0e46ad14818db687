from experiments.models import Participation
from tests.support.admin import STUDIES
from tests.support.api import Visitor, stamp

MARKUP = "<img id=injected src=x><script>window.injected = 1</script>"
TRY_SCRIPTS = """() => new Promise((resolve) => setTimeout(() => {
  const script = document.createElement("script");
  script.textContent = "window.ran = 'inline'";
  document.body.append(script);
  try { eval("window.ran = 'evaluated'"); } catch {}
  resolve(window.ran ?? "nothing");
}))"""


def test_a_participant_s_text_stays_text_in_the_admin(study, admin, server):
    visitor = Visitor(study)
    visitor.try_to_enrol(device={"browser": MARKUP, "os": MARKUP})
    visitor.send([stamp({"kind": kind, "response": MARKUP}) for kind in ("comment", "error")])
    visitor.complete()
    person = Participation.objects.get()
    for path in [
        f"{STUDIES}/{study.pk}/monitor/",
        f"{STUDIES}/{study.pk}/participants/{person.pk}/",
        f"/admin/experiments/participation/{person.pk}/change/",
        "/admin/experiments/event/",
    ]:
        admin.goto(server.url + path)
        assert MARKUP in admin.inner_text("body"), path
        assert admin.locator("#injected").count() == 0, path


def test_pages_run_no_inline_or_evaluated_script(study, browser, server):
    with browser.new_context() as context:
        page = context.new_page()
        assert page.evaluate(TRY_SCRIPTS) == "evaluated"
        for path in (study.link, "/admin/login/"):
            page.goto(server.url + path)
            assert page.evaluate(TRY_SCRIPTS) == "nothing"
