"""A table that Spark changes step by step, and the check that we see each state as Spark does."""

import collections
import json
import random
from pathlib import Path

import pyarrow as pa

import support
from support import c_api, prepared
from support.indexing import value_in

File = collections.namedtuple("File", "path size rows sequence_number")
# `columns` gives the name and the type of each field ID.
State = collections.namedtuple("State", "rows files columns")
Index = collections.namedtuple("Index", "name field_id type source")


def spelled(table):
    """The rows of a PyArrow table as the command prints them."""
    return [json.loads(line) for line in c_api.output(table, "jsonl").splitlines()]


def in_order(rows):
    return sorted(json.dumps(row, sort_keys=True) for row in rows)


def as_key(value):
    return value if isinstance(value, str) else json.dumps(value)


def covers(source, state, file):
    """The rule of docs/format.md: the same file, in which no row has come back to life."""

    def live(rows):
        return {row["_pos"] for row in rows if row["_file"] == file.path}

    return file in source.files and live(state.rows) <= live(source.rows)


def java_table(spark, name):
    """The table as Iceberg's Java library has it now."""
    util = spark._jvm.org.apache.iceberg.spark.Spark3Util
    return util.loadIcebergTable(spark._jsparkSession, name)


def commit_equality_deletes(spark, name, columns, rows, partition=None):
    """Writes rows of top-level columns with Iceberg's own writer, as Flink does."""
    iceberg, java = spark._jvm.org.apache.iceberg, java_table(spark, name)

    def record(type_, values):
        made = iceberg.data.GenericRecord.create(type_)
        for place, value in enumerate(values):
            made.set(place, value)
        return made

    schema = java.schema().select(columns)
    ids = spark.sparkContext._gateway.new_array(spark._jvm.int, len(columns))
    for place, column in enumerate(columns):
        ids[place] = schema.findField(column).fieldId()
    builder = iceberg.data.GenericFileWriterFactory.Builder(java)
    factory = builder.equalityFieldIds(ids).equalityDeleteRowSchema(schema).build()
    spec = java.spec() if partition else java.specs()[0]
    writer = factory.newEqualityDeleteWriter(
        iceberg.io.OutputFileFactory.builderFor(java, 0, 0).build().newOutputFile(),
        spec,
        partition and record(spec.partitionType(), partition),
    )
    for row in rows:
        writer.write(record(schema, row))
    writer.close()
    java.newRowDelta().addDeletes(writer.toDeleteFile()).commit()


class History:
    """`{t}` in a statement stands for the table."""

    def __init__(self, spark, warehouse, name, columns, partitions, properties):
        self.spark, self.name, self.folder = spark, f"shop.{name}", warehouse / "shop" / name
        self.jvm = spark.sparkContext._jvm
        self.indexes, self.states = [], {}
        self.random = random.Random(name)
        listed = ", ".join(f"'{key}' = '{value}'" for key, value in properties.items())
        layout = f"PARTITIONED BY ({partitions})" if partitions else ""
        self.sql(f"CREATE TABLE {{t}} ({columns}) USING iceberg {layout} TBLPROPERTIES ({listed})")

    def sql(self, *statements):
        for statement in statements:
            self.spark.sql(statement.replace("{t}", self.name))

    def alter(self, *changes):
        self.sql(*(f"ALTER TABLE {{t}} {change}" for change in changes))

    def java(self):
        return java_table(self.spark, self.name)

    def metadata_path(self):
        return Path(self.java().operations().current().metadataFileLocation())

    def metadata(self):
        return json.loads(self.metadata_path().read_text())

    def listed(self, iterable):
        """Py4J iterates until `next` throws, which not all of Iceberg's iterators bear."""
        collect = self.jvm.org.apache.iceberg.relocated.com.google.common.collect
        return collect.Lists.newArrayList(iterable)

    def index(self, *columns):
        """Builds an index on each of the columns, of the present state."""
        table = self.java()
        for column in columns:
            name, field = f"index_{len(self.indexes)}", table.schema().findField(column)
            support.run("index", "create", self.folder, name, "--key", column)
            source = table.currentSnapshot().snapshotId()
            self.indexes.append(Index(name, field.fieldId(), field.type().toString(), source))

    def read(self, clause=""):
        frame = self.spark.sql(f"SELECT *, _file, _pos FROM {self.name} {clause}")
        # toArrow ends with a cast that fails on a null variant.
        return [row for batch in frame._collect_as_arrow() for row in spelled(pa.table(batch))]

    def state(self, clause, scan):
        files = {
            File(f.location(), f.fileSizeInBytes(), f.recordCount(), f.dataSequenceNumber())
            for f in (task.file() for task in self.listed(scan.planFiles()))
        }
        schema = scan.schema()
        columns = {
            id_: (schema.findColumnName(id_), schema.findType(id_).toString())
            for id_ in {index.field_id for index in self.indexes}
            if schema.findField(id_)
        }
        return State(self.read(clause), files, columns)

    def check_scan(self, rows, *options):
        columns = ("--columns", ",".join(rows[0])) if rows else ()
        assert in_order(support.rows("scan", self.folder, *columns, *options)) == in_order(rows)
        assert support.rows("scan", self.folder, "--count", *options) == [len(rows)]

    def choose_keys(self, state, column):
        """Some keys that are there, and all that an earlier or later state has and this lacks."""

        def keys(rows):
            return {as_key(value_in(row, column)) for row in rows if column.split(".")[0] in row}

        present = keys(state.rows) - {"null", "NaN"}
        others = [each for each in self.states.values() if each.columns == state.columns]
        absent = keys(row for each in others for row in each.rows) - present - {"null", "NaN"}
        return [*self.random.sample(sorted(present), (len(present) + 2) // 3), *sorted(absent)]

    def check_index(self, index, state, options, snapshot_id):
        if index.field_id not in state.columns or not state.rows:
            return
        column, type_ = state.columns[index.field_id]
        keys, columns = self.choose_keys(state, column), list(state.rows[0])
        if not keys:
            return
        wanted = in_order(row for row in state.rows if as_key(value_in(row, column)) in keys)
        # Leaves do not serve a snapshot from before the promotion to their type.
        serves = type_ == index.type or self.is_promotion(index.type, type_)
        insist = ("--index", index.name) if serves else ()
        command = ("lookup", self.folder, "--columns", ",".join(columns), *options, *insist)
        result = support.run(*command, "--stats", *(f"{column}={key}" for key in keys))
        assert in_order(map(json.loads, result.stdout.splitlines())) == wanted
        if not serves:
            return
        with (
            prepared.open_table(self.folder, snapshot_id=snapshot_id) as table,
            prepared.Lookup(table, [column], columns, index.name) as lookup,
        ):
            assert in_order(spelled(lookup.run([(key,) for key in keys])[0])) == wanted
            uncovered = sum(not covers(self.states[index.source], state, f) for f in state.files)
            named = index.name if uncovered < len(state.files) else None
            assert (lookup.stats()["index"], lookup.stats()["uncovered_files"]) == (
                named,
                uncovered,
            )
        # The command counts among the files that the keys leave, so it is asked for them all.
        stats = json.loads(result.stderr.splitlines()[-1])
        assert stats["index"] == (named if stats["uncovered_files"] else index.name) or (
            stats["index"] is None and stats["uncovered_files"] == stats["data_files_read"] > 0
        )
        assert stats["uncovered_files"] <= uncovered
        if column == "id":
            every_id = ", ".join(map(str, range(200)))
            stats = support.stats(
                "scan", self.folder, "--where", f"id IN ({every_id})", *options, *insist
            )
            assert (stats["index"], stats["uncovered_files"]) == (named, uncovered)

    def is_promotion(self, before, after):
        types = self.jvm.org.apache.iceberg.types
        parse = types.Types.fromPrimitiveString
        return types.TypeUtil.isPromotionAllowed(parse(before), parse(after))

    def check_refs_and_times(self, table, metadata):
        for name in metadata["refs"]:
            self.check_scan(self.read(f"VERSION AS OF '{name}'"), "--ref", name)
        util = self.jvm.org.apache.iceberg.util.SnapshotUtil
        times = [entry["timestamp-ms"] for entry in metadata["snapshot-log"]]
        for time in [*times, *(time - 1 for time in times[1:])]:
            self.check_scan(self.states[util.snapshotIdAsOfTime(table, time)].rows, "--as-of", time)

    def check(self):
        """Holds scans, and lookups through each index, to Spark at every snapshot."""
        table, metadata = self.java(), self.metadata()
        ids = [snapshot["snapshot-id"] for snapshot in metadata["snapshots"]]
        for id_ in set(ids) - self.states.keys():
            self.states[id_] = self.state(f"VERSION AS OF {id_}", table.newScan().useSnapshot(id_))
        self.states[None] = self.state("", table.newScan())
        for id_ in (*ids, None):
            state = self.states[id_]
            options = () if id_ is None else ("--snapshot", id_)
            self.check_scan(state.rows, *options)
            for index in self.indexes:
                self.check_index(index, state, options, id_)
        self.check_refs_and_times(table, metadata)
