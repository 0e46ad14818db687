from playwright.sync_api import expect

from tests.support.admin import STUDIES
from tests.support.studies import teaching_study


def test_an_uploaded_table_can_be_edited_and_survives_an_error(admin, server, trees):
    study = teaching_study(trees, "random")
    admin.goto(f"{server.url}{STUDIES}/{study.pk}/change/")
    admin.locator("summary", has_text="Conditions").click()
    content = "Block;File\r\n1;ash/1\r\n2;birch/1\r\n".encode("utf-16")
    file = {"name": "list.csv", "mimeType": "text/csv", "buffer": content}
    admin.get_by_label("Or upload your own list").set_input_files(file)
    table = admin.locator("[name=setting_teaching_list]")
    expect(table).to_have_value("file,block\nash/1,1\nbirch/1,2", timeout=15_000)

    table.fill(edited := "file\nash/2\nbirch/Blüte")
    admin.fill("[name=setting_teaching_sets]", "0")
    admin.get_by_role("button", name="Save", exact=True).click()
    admin.locator(".errornote").wait_for()
    assert admin.locator("#estimate").inner_text().startswith("Teaching sets: ")
    admin.fill("[name=setting_teaching_sets]", "2")
    admin.get_by_role("button", name="Save", exact=True).click()
    admin.get_by_text("Saved.", exact=True).wait_for()
    assert study.current_design().settings["teaching_list"] == edited
