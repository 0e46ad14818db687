from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("experiments", "0006_correct_stored_studies")]
    operations = [
        migrations.RenameField("claim", "standing", "submission_status"),
        migrations.RenameField("recruitment", "trouble", "last_error"),
    ]
