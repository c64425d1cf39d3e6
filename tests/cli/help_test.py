"""What the command says about itself: its help, its completion, and the reference page."""

import os
import re
import subprocess
from pathlib import Path

import pytest

NANSCOPE = os.environ["NANSCOPE"]
REFERENCE = Path(__file__).parents[2] / "docs" / "reference.md"


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def complete(line):
    script = f"""source <({NANSCOPE} completion bash)
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _nanscope
        echo "${{COMPREPLY[@]}}" """
    return output_of("bash", "-c", script, "bash", "nanscope", *line.split(" ")).split()


def complete_in_fish(line):
    script = f"{NANSCOPE} completion fish | source; complete -C $argv[1]"
    return [
        row.split("\t")[0] for row in output_of("fish", "--no-config", "-c", script, f"nanscope {line}").splitlines()
    ]


def line_after_tab_in_zsh(line):
    """zsh completes only at a terminal. Ctrl-G shows the line, and ends the shell."""
    script = f"""zmodload zsh/zpty
        zpty shell zsh -f -i
        zpty -w shell 'source <({NANSCOPE} completion zsh)'
        zpty -w shell 'show() {{ print -r "<<$BUFFER>>"; exit }}; zle -N show; bindkey "^G" show; print ready$((1))'
        zpty -r shell screen '*ready1*'
        zpty -w -n shell "nanscope $1"$'\\t\\a'
        zpty -r shell screen '*<<nanscope*>>*'
        print -r -- $screen"""
    return re.search(r"<<nanscope (.*)>>", output_of("timeout", "60", "zsh", "-fc", script, "zsh", line))[1]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Shells write caches there, and offer the files of the working folder."""
    for name in ("HOME", "ZDOTDIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("TERM", "xterm")
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path / "empty")


COMMANDS = [word for word in complete("") if not word.startswith("-")]
each_line = pytest.mark.parametrize(
    ("line", "words"),
    [
        ("repo", ["report"]),
        ("run --ran", ["--ranges"]),
        ("run --check s", ["subnormal"]),
        ("run --json out.json --sto", ["--stop"]),
        ("run --json ", []),
        ("run --stop printen", ["printenv"]),
        ("run ./solver --sto", []),
        ("run ./solver inspect --sas", []),
        ("inspect a.cubin --require n", ["no-fp64"]),
        ("completion f", ["fish"]),
    ],
)


@each_line
def test_bash_completes(line, words):
    assert sorted(set(complete(line))) == words


@each_line
def test_fish_completes(line, words):
    assert complete_in_fish(line) == words


@each_line
def test_zsh_completes(line, words):
    assert line_after_tab_in_zsh(line).split() == (line.split()[:-1] + words if words else line.split())


def test_bash_offers_every_choice():
    assert complete("r") == ["run", "repeat", "report"]
    assert complete("inspect a.cubin --require ") == ["fast-math", "no-fp64"]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_with_flags_that_exist(command):
    options, examples = output_of(NANSCOPE, command, "--help").split("Examples:")
    own_words = re.sub(r" -- .*", "", examples)
    assert f"nanscope {command}" in examples
    assert set(re.findall(r"--[a-z-]+", own_words)) <= set(re.findall(r"--[a-z-]+", options))


@pytest.mark.parametrize("command", COMMANDS)
def test_the_reference_names_every_command_and_flag(command):
    text = REFERENCE.read_text()
    assert f"nanscope {command}" in text
    assert [flag for flag in complete(f"{command} --") if flag != "--help" and flag not in text] == []
