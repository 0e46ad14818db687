from django.db import models


class StorageMeasurement(models.Model):
    """Only the latest measurement is kept. `psychlab.storage.usage` defines its JSON."""

    usage = models.JSONField()
    measured_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Storage at {self.measured_at}"
