"""The common flags, and the settings of `kpgan-train`, in this process."""

import importlib
import logging
import re
import signal
import sys

import pytest
from absl import flags

import kpgan_jax
from kpgan_jax.cli import shell, train
from kpgan_jax.config.sections import SECTIONS
from kpgan_jax.recipes import RECIPES
from kpgan_jax.rewards.choice import choose_reward
from kpgan_jax.training.setting_checks import check_settings


@pytest.fixture
def call(monkeypatch, capsys):
    monkeypatch.setattr(signal, "signal", lambda number, handler: signal.SIG_DFL)
    monkeypatch.setattr(sys, "unraisablehook", sys.unraisablehook)
    monkeypatch.setenv("HF_HUB_DISABLE_PROGRESS_BARS", "1")

    def call_main(main, *arguments):
        monkeypatch.setattr(sys, "argv", ["binary", *arguments])
        main()
        return capsys.readouterr()

    return call_main


@pytest.mark.parametrize("binary", ["train", "predict", "evaluate", "export", "report"])
def test_version(call, binary):
    main = importlib.import_module(f"kpgan_jax.cli.{binary}").main
    assert call(main, "--version") == (f"kpgan-jax {kpgan_jax.__version__}\n", "")


def test_a_redirected_log_has_times_on_progress_and_quiet_leaves_the_warnings(call):
    def command(values):
        logging.getLogger("kpgan_jax.part").info("step 1 of 2")
        logging.getLogger("kpgan_jax.part").warning("take care")

    def main():
        shell.run("", flags.FlagValues(), command)

    assert re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d step 1 of 2\ntake care\n", call(main).err)
    assert call(main, "--quiet").err == "take care\n"


def test_help_has_each_setting_once_under_its_section_with_the_default_that_is_used(call):
    paragraphs = {text.split(":\n")[0]: text for text in call(train.main, "--help").out.split("\n\n")}
    assert {section.__doc__.splitlines()[0] for section in SECTIONS} <= set(paragraphs)
    assert "--mle_epochs\n" in paragraphs["Maximum-likelihood training"]
    entries = re.findall(r"^  --(?:\[no])?(\w+)\n((?: {6}.*\n?)+)", "\n".join(paragraphs.values()), re.MULTILINE)
    assert len(entries) == len(dict(entries))
    for name, value in kpgan_jax.recipe().settings().items():
        shown = " ".join(dict(entries)[name].split()).partition("Default: ")[2].removesuffix(".")
        if value is None or isinstance(value, str | bool):
            assert shown == ("" if value is None else str(value).lower()), name
        else:
            assert float(shown) == value, name


@pytest.mark.parametrize(
    "command",
    [
        *([f"--recipe={name}"] for name in RECIPES),
        [],
        ["--init_from=bundled"],
        ["--init_from=bundled", "--recipe=compact"],
        ["--discriminator=2rf1", "--train=my papers.csv", "--mle_learning_rate=1.25e-7"],
        ["--gan_iterations=0", "--context_layers=0"],
        ["--recipe=catseq", "--gan_iterations=0", "--d_epochs=1"],
    ],
)
def test_shown_settings_train_the_same_run_as_a_flagfile(call, write, monkeypatch, command):
    configs = []

    def fit(config):
        configs.append(config)
        check_settings(*choose_reward(config, None))

    monkeypatch.setattr(train, "fit", fit)
    shown = call(train.main, *command, "--show_settings").out
    assert not configs and all(re.search(rf"--(no)?{name}\b", shown) for name in kpgan_jax.Config.names())
    logs = [call(train.main, *given, "--workdir=w").err for given in (command, [f"--flagfile={write('f', shown)}"])]
    assert configs[0] == configs[1] and len(set(map(len, map(str.splitlines, logs)))) == 1


def test_a_value_that_a_flagfile_would_change_is_refused(call):
    with pytest.raises(SystemExit, match="2"):
        call(train.main, "--keyphrase_separator=\t", "--show_settings")
