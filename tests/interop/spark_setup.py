"""What makes Spark quick on tiny tables, where the time goes to starting and compiling."""

import os
import shlex
import sys

# With only the quick compiler, the JVM would choose a code cache that is too small for Spark.
JAVA_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC"


def python_in(folder):
    """A program for PYSPARK_PYTHON, which finds PySpark where pip has installed it.

    Spark puts its archives first on the path. Each worker would compile PySpark from them, and
    each task would list them again.
    """
    path, python = shlex.quote(os.environ["PYTHONPATH"]), shlex.quote(sys.executable)
    program = folder / "python"
    program.write_text(f'#!/bin/sh\nPYTHONPATH={path} exec {python} "$@"\n')
    program.chmod(0o755)
    return str(program)
