"""What is stored of an iteration beside its weights."""

from dataclasses import dataclass, field

CRITERION = "valid_present_f1@m"


@dataclass(frozen=True)
class Validation:
    """A model's scores on the validation documents, and what was fitted on them."""

    metrics: dict[str, float] = field(default_factory=dict)
    calibration: dict[str, float] = field(default_factory=dict)  # empty unless decoding gives a ranking
    least_score: float | None = None  # by which some stored models select, in the place of the expected F1

    @property
    def margin(self) -> float:
        """For a discriminator, by how much it scores real keyphrases above generated ones."""
        return self.metrics["valid_real_score"] - self.metrics["valid_generated_score"]


@dataclass(frozen=True)
class IterationRecord:
    """An iteration's validations."""

    generator: Validation | None  # by itself; None if a stored run validated it only with its rescorer
    rescored: Validation | None = None  # if the discriminator is also a rescorer
    discriminator: dict[str, float] = field(default_factory=dict)  # its metrics

    @property
    def served(self) -> Validation:
        """That of the model as it predicts by default."""
        validation = self.rescored or self.generator
        assert validation is not None
        return validation

    def summary(self) -> dict[str, float]:
        """All metrics on one level, for a line of `metrics.jsonl`."""
        summary = dict(self.served.metrics)
        if self.rescored and self.generator:
            summary |= {f"alone_{name}": value for name, value in self.generator.metrics.items()}
        return summary | {f"discriminator_{name}": value for name, value in self.discriminator.items()}
