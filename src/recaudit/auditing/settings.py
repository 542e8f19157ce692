"""Settings of the audit: the config key `audit`."""

from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator


class AuditSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    alpha: float = Field(
        default=0.05,
        gt=0,
        le=0.2,
        description="Accepted chance of any false `worse` or `better` among all models and "
        "groups, for one dataset, metric and k. Intervals are 95% regardless.",
    )
    margin: float = Field(
        default=0.1,
        ge=0,
        le=1,
        description="A gap is `equivalent` if its interval lies within this share of the other "
        "users' mean.",
    )
    min_users: int = Field(
        default=10, ge=2, description="Smaller groups get the verdict `too few`."
    )
    draws: int = Field(
        default=9999, ge=99, le=1_000_000, description="Random draws behind `p_adjusted`."
    )
    permutation_limit: int = Field(
        default=10_000,
        ge=0,
        description="With more evaluated users than this, `p_adjusted` rests on the permutation "
        "distribution's normal limit alone, whose cost does not grow with the users.",
    )
    seed: int = Field(default=0, ge=0, description="Seed of the audit's random draws.")

    @model_validator(mode="after")
    def _enough_draws(self) -> Self:
        if self.alpha * (self.draws + 1) < 5:
            raise ValueError(f"{self.draws} draws cannot resolve an alpha of {self.alpha}")
        return self
