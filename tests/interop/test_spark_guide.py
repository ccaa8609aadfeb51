"""The guide to Spark prints what it shows, with the `spark-sql` command."""

import re

from spark_setup import JAVA_OPTIONS
from support import ROOT, guides


def test_the_guide(tmp_path, monkeypatch):
    def on_loopback(settings):
        """The jar that the guide names has been fetched already."""
        package = re.search(r"spark.jars.packages +(\S+:(\S+):\S+)", settings)
        assert f"ICEBERG_SPARK = {package[1]}\n" in (ROOT / "Makefile").read_text()
        return (
            settings.replace(package[0], f"spark.jars {ROOT}/build/jars/{package[2]}.jar")
            + f"spark.ui.enabled false\nspark.driver.extraJavaOptions {JAVA_OPTIONS}\n"
        )

    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    guides.check("docs/guides/spark.md", tmp_path, settings=on_loopback)
