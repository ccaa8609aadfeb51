"""A table in a SQL catalog that both icepin and Spark write."""

import icepin

ON_READ = {f"write.{verb}.mode": "merge-on-read" for verb in ("delete", "update", "merge")}


class Shared:
    """A table of both. `{t}` in a statement stands for it."""

    def __init__(self, spark, folder, name, version):
        self.spark, self.folder, self.name, self.version = spark, folder, name, version
        self.uri = f"sqlite:///{folder}/catalog.db"

    def create(self, rows=None, properties=None, **options):
        catalog = icepin.Catalog(self.uri, properties={"warehouse": str(self.folder)})
        options |= {"format_version": self.version, "properties": ON_READ | (properties or {})}
        return catalog.create_table(self.name, rows, **options)

    def sql(self, statement):
        return self.spark.sql(statement.replace("{t}", f"ours.{self.name}"))

    def rows(self):
        return sorted(map(tuple, self.sql("SELECT * FROM {t}").collect()), key=repr)

    def compact(self):
        options = "options => map('rewrite-all', 'true')"
        self.sql(f"CALL ours.system.rewrite_data_files('{self.name}', {options})")
