"""All sections of the settings in one flat, checked configuration."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import InitVar, dataclass
from typing import Any, Self, get_args

from kpgan_jax.arguments import plain_value, require_keywords
from kpgan_jax.config import sections
from kpgan_jax.config.in_memory import IN_MEMORY, InMemory, as_data
from kpgan_jax.errors import UsageError, require_at_least, require_choice

DATA_SETTINGS = ("train", "valid", "test", "unlabelled")
# Where files lie may change; what they hold is compared through the data's fingerprint.
LOCATIONS = ("workdir", *DATA_SETTINGS)

Settings = dict[str, Any]  # values by the names of their settings
SettingField = dataclasses.Field[Any]


@dataclass(frozen=True, kw_only=True)
class Config(
    sections.PolicyGradientSettings,
    sections.DiscriminatorSettings,
    sections.GanSettings,
    sections.MleSettings,
    sections.DecodingSettings,
    sections.GeneratorSettings,
    sections.FeatureSettings,
    sections.DataSettings,
    sections.Columns,
    sections.RunSettings,
):
    """Every setting of a run, each under the name of its flag. Build one with `kpgan_jax.recipe(name, **overrides)`."""

    # No setting, and not stored: the values that the recipe supplied. `dataclasses.replace` passes it on.
    inherited: InitVar[Mapping[str, object] | None] = None

    def __new__(cls, **settings: object) -> Self:
        """Refuses an unknown setting in the words that other calls use."""
        require_keywords("Config", settings, cls.__dataclass_fields__)
        return super().__new__(cls)

    def __post_init__(self, inherited: Mapping[str, object] | None) -> None:
        object.__setattr__(self, "inherited", inherited)
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, _checked_value(field, getattr(self, field.name)))
        self._require_consistent()

    def _require_consistent(self) -> None:
        """What depends on the reward is checked when training starts, since `train` can be given another one."""
        if unsupported := [name for name in self.paradigm.unsupported_settings if getattr(self, name)]:
            raise UsageError(f"{self.paradigm.flag} excludes {', '.join(unsupported)}")
        if self.g_averaging and self.g_optimiser != "adam":
            raise UsageError("g_averaging needs g_optimiser=adam")
        if (self.language_dropout or self.case_dropout) and not self.spelling_features:
            raise UsageError("language_dropout and case_dropout need spelling_features")
        if self.language_dropout and self.context_layers:
            raise UsageError("language_dropout excludes context_layers, whose BERT would give the words away")
        if self.coverage and self.pointer_attention:
            raise UsageError("coverage excludes pointer_attention")

    @property
    def has_g_steps(self) -> bool:
        """Whether the policy gradient is used at all."""
        return self.gan_iterations > 0 and self.g_epochs > 0

    def settings(self) -> Settings:
        """Every setting's value."""
        return {name: getattr(self, name) for name in self.names()}

    def as_stored(self) -> Settings:
        """The settings in JSON's types, with a note in the place of any records in memory."""
        return {name: IN_MEMORY if isinstance(value, InMemory) else value for name, value in self.settings().items()}

    def given(self) -> set[str]:
        """The names of the settings that the user chose, rather than the recipe."""
        inherited = vars(self)["inherited"]
        if inherited is None:
            inherited = Config().settings()
        return {name for name, value in self.settings().items() if name not in inherited or inherited[name] != value}


def setting_type(field: SettingField) -> type:
    """The type of a setting that is given as a flag: `int` for `int | None`."""
    kinds: tuple[Any, ...] = (*get_args(field.type), field.type)
    return kinds[0]


def _has_type(value: object, kind: type) -> bool:
    if isinstance(value, bool):  # which Python also takes for an int
        return kind is bool
    if kind is float:
        return isinstance(value, int | float) and math.isfinite(value)
    return isinstance(value, kind)


def _checked_value(field: SettingField, given: object) -> object:
    value: Any = plain_value(given)
    if value is None and field.default is None:
        return None
    if field.name in DATA_SETTINGS:
        return as_data(field.name, value)
    kind = setting_type(field)
    if not _has_type(value, kind):
        raise UsageError(f"{field.name} must be {'a finite number' if kind is float else kind.__name__}; got {value!r}")
    if "choices" in field.metadata:
        require_choice(field.name, value, field.metadata["choices"])
    if "least" in field.metadata:
        require_at_least(field.name, value, field.metadata["least"])
    if "below" in field.metadata and value >= field.metadata["below"]:
        raise UsageError(f"{field.name} must be below {field.metadata['below']}; got {value}")
    return value
