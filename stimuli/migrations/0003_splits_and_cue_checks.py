from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("stimuli", "0002_code_versions"),
    ]

    operations = [
        migrations.AddField(
            model_name="stimulus",
            name="split",
            field=models.CharField(
                blank=True,
                choices=[("train", "Train"), ("test", "Test")],
                db_default="",
                default="",
                max_length=5,
            ),
        ),
        migrations.AddField(
            model_name="stimulusset",
            name="cue_check",
            field=models.JSONField(editable=False, null=True),
        ),
    ]
