"""The stages of a staged study. A stage is decided once, and never changed."""

from functools import cached_property

from django.db import models

from experiments.paradigms.common.stages import Decision

from .studies import Study


class Stage(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="stages")
    # Simulated participants have stages of their own, which start again if the rule is changed.
    mode = models.CharField(max_length=10)
    rule_sha256 = models.CharField(max_length=64)
    number = models.PositiveSmallIntegerField()
    # It is text because PostgreSQL's JSON type would reorder the arms.
    json = models.TextField()
    # This counts the stage's inputs, and so shows if one has since been erased.
    input_count = models.PositiveIntegerField(default=0)
    decided_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(
                fields=["study", "mode", "rule_sha256", "number"], name="one_decision_per_stage"
            )
        ]

    def __str__(self) -> str:
        return f"Stage {self.number} of {self.study}"

    @cached_property
    def decision(self) -> Decision:
        return Decision.model_validate_json(self.json)

    @property
    def size(self) -> int:
        return sum(self.decision.places.values())


class StageInput(models.Model):
    """Records a score on which a stage was decided. Only an erasure deletes it."""

    stage = models.ForeignKey(Stage, models.CASCADE, related_name="inputs")
    participation = models.ForeignKey("Participation", models.CASCADE, related_name="stage_inputs")
    score = models.FloatField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.participation} in {self.stage}"
