from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("jobs", "0004_outages")]
    operations = [migrations.RenameModel("Pulse", "WorkerHeartbeat")]
