"""Which settings a run that has begun can change, and how a finished one takes up more epochs or iterations."""

from typing import NamedTuple

from kpgan_jax.config import Config
from kpgan_jax.config.flat import LOCATIONS
from kpgan_jax.config.sections import OWN_REWARD
from kpgan_jax.errors import KpganError
from kpgan_jax.models.generator import Generator
from kpgan_jax.storage.loading import stored_generator
from kpgan_jax.storage.workdir import Workdir
from kpgan_jax.training.journal import read_journal
from kpgan_jax.training.setting_checks import OF_G_STEPS, OF_GAN

GAN = "gan"  # among the stops, that of the loop of iterations
# These say where the data is and how to open it. The data itself is compared apart.
_OF_READING = (*LOCATIONS, "encoding", "skip_bad_records")
_LIMITS = {kind: {f"{kind}_epochs", f"{kind}_patience"} for kind in ("mle", "d", "g")}


class Extension(NamedTuple):
    """What a command changes in the run that its workdir holds."""

    changes: dict[str, tuple[object, object]]  # each setting's old and new value
    reopens: bool  # whether the last iteration's generator trains on


def generator_phase(iteration: int) -> str:
    """The name of the phase that trains an iteration's generator."""
    return f"g{iteration}" if iteration else "mle"


def _last_iteration(workdir: Workdir) -> int:
    return max(workdir.iterations(), default=0)


def _has_begun(workdir: Workdir, iteration: int) -> bool:
    """Whether anything of a GAN iteration has been saved."""
    phases = f"d{iteration - 1}", f"g{iteration}"
    return iteration <= _last_iteration(workdir) or any(map(workdir.latest_progress, phases))


def gan_has_begun(workdir: Workdir) -> bool:
    """Until then, its settings and its unlabelled documents are free to change."""
    return _has_begun(workdir, 1)


def finished_iterations(workdir: Workdir) -> list[int]:
    """Those that are stored, less the last one while its generator trains on."""
    return [number for number in workdir.iterations() if not workdir.latest_progress(generator_phase(number))]


def has_iterations_left(config: Config, workdir: Workdir) -> bool:
    """Whether `gan_iterations` allows another, and the stopping rule has not ended the loop."""
    following = max(finished_iterations(workdir), default=0) + 1
    stop = workdir.stops().get(GAN) if workdir.holds_run() else None
    if stop and stop["iteration"] == following and stop["margin"] < config.gan_stop_margin:
        return False
    return config.gan_iterations >= following


def _can_change(name: str, config: Config, workdir: Workdir) -> bool:
    if name in (*OF_GAN, "max_unlabelled_docs") and not gan_has_begun(workdir):
        return True
    if name in OF_G_STEPS and not workdir.config.g_epochs:
        return True
    if name == "gan_iterations":
        return config.gan_iterations >= _last_iteration(workdir)
    if any(name in limits for limits in _LIMITS.values()):
        return bool(getattr(config, name) > getattr(workdir.config, name))
    return name == "gan_stop_margin"


def _require_sense(changed: set[str], config: Config, workdir: Workdir) -> None:
    last = _last_iteration(workdir)
    if raised := ", ".join(sorted(changed & _LIMITS["mle"])):
        if gan_has_begun(workdir):
            raise KpganError(
                f"{workdir.path}: {raised} cannot rise, since the GAN stage is built on the MLE generator as it is. "
                f"Raise g_epochs or gan_iterations, or train on in a new workdir with init_from={workdir.path}"
            )
        if config.init_from and config.mle_epochs and not workdir.config.mle_epochs:
            raise KpganError(
                f"{workdir.path}: {raised} cannot rise, since with mle_epochs=0 the vocabulary took up none of the "
                "training documents' words. Use a new workdir"
            )
    if (raised := ", ".join(sorted(changed & _LIMITS["d"]))) and gan_has_begun(workdir):
        current = workdir.latest_progress(f"d{last}")
        trained = last + 1 if current and current.details["finished"] else last
        if trained >= config.gan_iterations:
            raise KpganError(
                f"{workdir.path}: {raised} cannot rise alone, since every discriminator of this run is finished. "
                "Raise gan_iterations too, or use a new workdir"
            )


def _reopens(changed: set[str], config: Config, workdir: Workdir) -> bool:
    last, stops = _last_iteration(workdir), workdir.stops()
    kind = "g" if last else "mle"
    if last not in finished_iterations(workdir) or not changed & _LIMITS[kind]:
        return False
    if generator_phase(last) in stops and f"{kind}_patience" not in changed:
        return False
    if last and not config.g_epochs:
        return False
    is_built_on = _has_begun(workdir, last + 1) and config.gan_iterations > last and GAN not in stops
    return not is_built_on


def plan_extension(config: Config, workdir: Workdir) -> Extension:
    """Refuses a change that would make it another run, or that cannot take effect. Writes nothing."""
    if not workdir.holds_run() or not workdir.has_weights():
        return Extension({}, reopens=False)
    new, old = config.settings(), workdir.config.settings()
    changes = {name: (old[name], new[name]) for name in new if name not in _OF_READING and old[name] != new[name]}
    if fixed := [name for name in changes if not _can_change(name, config, workdir)]:
        if "discriminator" in fixed and workdir.config.has_own_reward:
            raise KpganError(
                f"{workdir.path} holds a run with the reward {workdir.config.discriminator.removeprefix(OWN_REWARD)}. "
                "Pass that as train(config, reward=...), or use a new workdir"
            )
        differences = "; ".join(f"{name} was {old[name]!r}, now {new[name]!r}" for name in fixed)
        raise KpganError(
            f"{workdir.path} holds a different run ({differences}). Its epochs, patience and gan_iterations can rise; "
            "for anything else, use a new workdir"
        )
    _require_sense(set(changes), config, workdir)
    return Extension(changes, _reopens(set(changes), config, workdir))


def _reopen(workdir: Workdir, generator: Generator) -> None:
    """The last iteration stays as it is until its phase has finished again."""
    last = _last_iteration(workdir)
    name = generator_phase(last)
    workdir.clear_progress()
    if not workdir.restore_last_phase(name):
        # With no optimiser state, the phase goes on from its best weights.
        step = max((line["step"] for line in read_journal(workdir.path) if line["phase"] == name), default=0)
        best = stored_generator(workdir.iteration(last), generator)
        workdir.save_progress(name, step, {"step": step, "best_is_stale": True}, {"best": best})


def extend(extension: Extension, config: Config, workdir: Workdir, generator: Generator) -> None:
    """Puts the changes into effect. The record comes last, so that after a kill the same command does it all again."""
    if not extension.changes:
        return
    if extension.reopens:
        _reopen(workdir, generator)
    workdir.record_change({"settings": extension.changes}, config)
