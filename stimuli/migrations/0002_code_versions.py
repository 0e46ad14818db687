from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("stimuli", "0001_initial"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="featureset",
            name="one_per_backbone",
        ),
        migrations.AddField(
            model_name="featureset",
            name="code_version",
            field=models.BigIntegerField(default=1),
        ),
        migrations.AddField(
            model_name="stimulusset",
            name="code_version",
            field=models.BigIntegerField(editable=False, null=True),
        ),
        migrations.AddConstraint(
            model_name="featureset",
            constraint=models.UniqueConstraint(
                fields=("stimulus_set", "name", "code_version"), name="one_per_backbone_and_version"
            ),
        ),
    ]
