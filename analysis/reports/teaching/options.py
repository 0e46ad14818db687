from pydantic import BaseModel, ConfigDict, Field


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    title: str = Field(default="", max_length=200, description="The heading of the report.")
    include_simulated: bool = Field(
        default=False,
        description="Report on the simulated participants. They are never mixed with live ones.",
    )
    pool: bool = Field(default=False, description="Take all the versions of the design together.")
    design_version: int = Field(
        default=0,
        ge=0,
        lt=2**31,
        description="Take only this version of the design. By default it is the latest that has "
        "participants.",
    )
    seed: int = Field(default=0, ge=0, lt=2**31, description="The seed of all resampling.")

    def choose_versions(self, used: list[int], source_name: str) -> list[int]:
        """Pick from the versions that have participants."""
        if self.pool and self.design_version:
            raise ValueError("Pool the versions or take one of them, but not both.")
        if self.design_version and self.design_version not in used:
            raise ValueError(
                f"{source_name} has nobody in version {self.design_version}. It has participants "
                f"in version {', '.join(map(str, sorted(used)))}."
            )
        return used if self.pool else [self.design_version or max(used)]
