"""Every live participant has a claim. These began before pay could be set, so are owed nothing."""

from typing import Any

from django.db import migrations


def open_claims(apps: Any, schema_editor: Any) -> None:
    claims = apps.get_model("experiments", "Claim")
    people = apps.get_model("experiments", "Participation").objects.filter(mode="live")
    columns = ("pk", "study", "recruitment", "identity__person_hash")
    claims.objects.bulk_create(
        claims(
            participation_id=pk,
            study_id=study_id,
            recruitment_id=recruitment_id,
            person_hash=person_hash or "",
        )
        for pk, study_id, recruitment_id, person_hash in people.values_list(*columns)
    )


class Migration(migrations.Migration):
    dependencies = [("experiments", "0002_recruiting_and_pay")]
    operations = [migrations.RunPython(open_claims, migrations.RunPython.noop)]
