"""`completion`: the script with which a shell completes commands, options and task names."""

import sys

import click
from click.shell_completion import get_completion_class

from schedtui.cli.declaring import command
from schedtui.cli.documents import print_json
from schedtui.cli.invocation import Invocation


@command(
    "completion",
    ("completion bash >> ~/.bashrc", "Bash; for Zsh, the same with zsh and ~/.zshrc"),
    ("completion fish > ~/.config/fish/completions/schedtui.fish", "Fish"),
)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(invocation: Invocation, shell: str) -> None:
    """Print a shell's completion script."""
    kind = get_completion_class(shell)
    assert kind
    script = kind(click.get_current_context().find_root().command, {}, "schedtui", "_SCHEDTUI_COMPLETE").source()
    if invocation.json:
        print_json({"shell": shell, "script": script})
    else:
        sys.stdout.write(script + "\n")
