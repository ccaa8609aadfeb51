"""Follows a guide of docs/guides as its reader would, and compares what the commands print."""

import os
import re
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

from support import BUILD, ROOT, run
from support.manual import SERVER, examples
from support.serving import serve

FOLDER = "/tmp/guide"
# A command goes on after a backslash. Its output is the lines up to the next command.
STEP = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
# Times and IDs differ from run to run, sizes between codecs, and a term index's entries by threads.
VARYING = re.compile(
    r"""[\d.]+\ (s|B|KiB|MiB)\b | snapshot\ \d+ | \d{4,}\ entries | [\d-]+T[\d:]+Z
    | ("bytes_read": | "requests": | "elapsed_ms": | _bytes_total\S+)\ [\d.]+""",
    re.VERBOSE,
)


def printed_by(page, folder, settings=lambda text: text):
    """What each command prints, as if in the guide's folder and with the guide's port.

    A block of properties becomes `lake.conf`, after `settings` has adapted it.
    """
    shutil.copy(ROOT / "examples/samples.py", folder)
    path = f"{BUILD}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    variables, url = {"PATH": path, "no_proxy": "*"}, SERVER
    with ExitStack() as stack:
        for command, _ in STEP.findall(examples(page, "console")):
            if command == "icepin serve &":
                served = stack.enter_context(serve(f"sqlite:///{folder}/catalog.db"))
                output, url = served.log(), served.url
                properties = examples(page, "properties").replace(SERVER, url)
                (folder / "lake.conf").write_text(settings(properties))
            else:
                variables.update(re.findall(r"^export (\w+)=(.*)", command))
                script = f"exec 2>&1\n{command.replace(SERVER, url)}"
                output = run("-ec", script, program="bash", env=variables, cwd=folder).stdout
            yield output.replace(str(folder), FOLDER).replace(url, SERVER)


def check(page, folder, **options):
    steps = STEP.findall(examples(page, "console"))
    assert steps
    for (command, shown), output in zip(steps, printed_by(page, folder, **options), strict=True):
        assert VARYING.sub("_", output) == VARYING.sub("_", shown), f"{command} printed:\n{output}"
