from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("experiments", "0010_growing_listings"),
    ]

    operations = [
        migrations.AddField(
            model_name="participation",
            name="is_tutored",
            field=models.BooleanField(db_default=False, default=False),
        ),
    ]
