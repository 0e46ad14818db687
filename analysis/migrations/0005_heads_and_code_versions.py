import re
from typing import Any

from django.db import migrations, models


def name_heads(apps: Any, schema_editor: Any) -> None:
    """A name used to leave out the head `centred`, which is no longer the default."""
    for model in ("CurriculumSimulation", "DesignerRun"):
        for work in apps.get_model("analysis", model).objects.filter(results__isnull=False):
            for result in work.results:
                if model == "CurriculumSimulation" or result["name"].startswith("search"):
                    named = re.search(r":head=(\w+)", result["name"])
                    result.setdefault("head", named[1] if named else "centred")
            work.save(update_fields=["results"])


class Migration(migrations.Migration):
    dependencies = [
        ("analysis", "0004_renewed_reports"),
    ]

    operations = [
        migrations.AddField(
            model_name="curriculumsimulation",
            name="code_version",
            field=models.BigIntegerField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="teachingsimulation",
            name="code_version",
            field=models.BigIntegerField(editable=False, null=True),
        ),
        migrations.RunPython(name_heads, migrations.RunPython.noop),
    ]
