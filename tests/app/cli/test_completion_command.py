import subprocess

import pytest

from app.cli import main

# What bash does when Tab is pressed at the end of the words given.
PRESS_TAB = """
source ./script; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); COMP_LINE="$*"; COMP_POINT=${#COMP_LINE}
[[ $(complete -p sayso) =~ -F\\ ([^ ]+) ]] && "${BASH_REMATCH[1]}"; printf '%s\\n' "${COMPREPLY[@]}"
"""


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("tr", "transcribe"),
        ("doctor --f", "--fix"),
        ("transcribe --format s", "srt"),
        ("transcribe in", "interview one.wav"),
        ("speak --file in", "interview one.wav"),
        ("voices rem", "remove"),
    ],
)
def test_bash_completes_commands_flags_choices_and_files(tmp_path, capsys, typed, offered):
    assert main(["completion", "bash"]) == 0
    (tmp_path / "script").write_text(capsys.readouterr().out)
    (tmp_path / "interview one.wav").touch()
    command = ["bash", "-c", PRESS_TAB, "bash", "sayso", *typed.split()]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).splitlines() == [offered]


@pytest.mark.parametrize(("shell", "sign"), [("zsh", "#compdef sayso"), ("fish", "complete -c sayso")])
def test_the_other_shells_get_a_script_of_their_own(capsys, shell, sign):
    assert main(["completion", shell]) == 0
    script = capsys.readouterr().out
    assert sign in script and "accept-licence" in script and "%(choices)s" not in script
