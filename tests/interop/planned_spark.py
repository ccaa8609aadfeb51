"""Spark on `icepin serve`, as it comes and planning for itself, and random work for both."""

import dataclasses
import uuid

from py4j.protocol import Py4JJavaError

import support
from support.indexing import bag
from support.planning import plans_made

COLUMNS = (
    "id bigint, key int, word string, ratio double, price decimal(9,2), day date, at timestamp, "
    "raw binary, place struct<town: string, east: int>"
)
VALUES = {
    "key": "cast(pmod(hash(id, 1), 500) AS int)",
    "word": "concat(element_at(array('ab', 'ac', 'b', 'é'), pmod(hash(id, 2), 4) + 1), "
    "pmod(hash(id, 3), 60))",
    "ratio": "if(id % 37 = 0, double('NaN'), if(id % 41 = 0, double('Infinity'), "
    "pmod(hash(id, 4), 400) / 4d - 20))",
    "price": "cast(pmod(hash(id, 5), 900) / 4 AS decimal(9,2))",
    "day": "date_add(DATE '1969-12-30', cast(pmod(hash(id, 6), 4) AS int))",
    "at": "timestamp_seconds(1700000000 + pmod(hash(id, 7), 60) * 3600)",
    "raw": "unhex(hex(pmod(hash(id, 8), 200) + 16))",
    "place": "named_struct('town', concat('t', pmod(hash(id, 9), 300)), "
    "'east', cast(id % 50 AS int))",
}
SPECS = ["day", "days(at)", "bucket(2, key)", "truncate(1, word)", "truncate(1000, id)"]
INDEXED = ["key", "word", "ratio", "price", "raw", "place.town"]
SMALL_ROW_GROUPS = "'write.parquet.row-group-size-bytes'='100'"


def add_catalog(spark, url, **more):
    name = f"served_{uuid.uuid4().hex}"
    settings = {"type": "rest", "uri": url, "io-impl": "org.apache.iceberg.hadoop.HadoopFileIO"}
    spark.conf.set(f"spark.sql.catalog.{name}", "org.apache.iceberg.spark.SparkCatalog")
    for key, value in (settings | {"cache-enabled": "false"} | more).items():
        spark.conf.set(f"spark.sql.catalog.{name}.{key}", value)
    return name


@dataclasses.dataclass
class Catalogs:
    """In a statement, @ stands for the catalog."""

    spark: object
    served: object
    settings: dict = dataclasses.field(default_factory=dict)

    def __post_init__(self):
        self.stock_name = add_catalog(self.spark, self.served.url, **self.settings)
        own = self.settings | {"header.X-Icepin-Scan-Planning": "client"}
        self.own_name = add_catalog(self.spark, self.served.url, **own)

    def run(self, name, statement):
        return [tuple(row) for row in self.spark.sql(statement.replace("@", name)).collect()]

    def stock(self, statement):
        return self.run(self.stock_name, statement)

    def own(self, statement):
        return self.run(self.own_name, statement)

    def same(self, query):
        rows = self.stock(query)
        assert bag(rows) == bag(self.own(query)), query
        return rows


def some_rows(start, count):
    listed = ", ".join(
        f"if(pmod(hash(id, '{name}'), 19) = 0, NULL, {value}) AS {name}"
        for name, value in VALUES.items()
    )
    return f"SELECT id, {listed} FROM range({start}, {start + count}, 1, 1)"


def some_test(rng):
    def at():
        return f"TIMESTAMP '2023-11-{rng.randint(14, 17)} {rng.choice(['00', '00', '09'])}:00:00'"

    literals = {
        "id": lambda: rng.choice([1000, rng.randrange(1500)]),
        "key": lambda: rng.randrange(520),
        "word": lambda: f"'{rng.choice(['ab', 'ac', 'b', 'é'])}{rng.randrange(60)}'",
        "ratio": lambda: rng.choice(
            [f"{rng.randrange(-80, 340) / 4}d"] * 5 + ["double('Infinity')"]
        ),
        "price": lambda: f"{rng.randrange(900) / 4:.2f}",
        "day": lambda: (
            f"DATE '{rng.choice(['1969-12-30', '1969-12-31', '1970-01-01', '1970-01-02'])}'"
        ),
        "at": at,
        "raw": lambda: f"X'{rng.randrange(16, 220):02x}'",
        "place.town": lambda: f"'t{rng.randrange(300)}'",
    }
    name = rng.choice([*literals, "key", "key", "day", "word"])
    value, negation = literals[name], rng.choice(["", "", "NOT "])
    return rng.choice(
        [
            *[f"{name} = {value()}"] * 4,
            *[f"{name} {rng.choice(['<', '<=', '>', '>=', '!=', '<=>'])} {value()}"] * 3,
            f"{name} {negation}IN ({value()}, {value()}, {value()})",
            f"{name} IS {negation}NULL",
            f"word {negation}LIKE '{rng.choice(['a', 'ab', 'é', 'ab1'])}%'",
            f"@.system.bucket(2, key) = {rng.randrange(2)}",
        ]
    )


def some_filter(rng, depth=2):
    if depth == 0 or rng.random() < 0.5:
        return some_test(rng)
    one, other = some_filter(rng, depth - 1), some_filter(rng, depth - 1)
    return rng.choice(
        [f"({one} AND {other})", f"({one} AND {other})", f"({one} OR {other})", f"NOT ({one})"]
    )


class Twins:
    """The table `a` has indexes, and is changed by the server's plans. `b` is by Spark's own."""

    def __init__(self, catalogs, rng, mode, index_arguments):
        self.catalogs, self.rng, self.index_arguments = catalogs, rng, index_arguments
        self.space, self.next_id, self.specs = (
            f"n{uuid.uuid4().hex}",
            0,
            rng.sample(SPECS, len(SPECS)),
        )
        modes = ", ".join(f"'write.{kind}.mode'='{mode}'" for kind in ("delete", "update", "merge"))
        catalogs.own(f"CREATE NAMESPACE @.{self.space}")
        self.both(
            f"CREATE TABLE @.# ({COLUMNS}) PARTITIONED BY ({self.specs.pop()}) "
            f"TBLPROPERTIES ({modes}, {SMALL_ROW_GROUPS})"
        )
        self.insert()
        self.insert()
        for column in INDEXED:
            self.index("create", f"by_{column.replace('.', '_')}", "--key", column)

    def index(self, verb, *arguments):
        support.run("index", verb, f"{self.space}.a", *arguments, *self.index_arguments)

    def both(self, statement):
        """# stands for the table."""
        print(statement)
        self.catalogs.own(statement.replace("#", f"{self.space}.b"))
        self.catalogs.stock(statement.replace("#", f"{self.space}.a"))

    def insert(self):
        self.both(f"INSERT INTO @.# {some_rows(self.next_id, 600)}")
        self.next_id += 600

    def narrow_filter(self):
        return f"key = {self.rng.randrange(520)} OR (id < {self.rng.randrange(90)} AND price < 50)"

    def delete(self):
        self.both(f"DELETE FROM @.# WHERE {self.narrow_filter()}")

    def update(self):
        self.both(
            f"UPDATE @.# SET key = key + 1 "
            f"WHERE key IN ({self.rng.randrange(500)}, {self.rng.randrange(500)})"
        )

    def merge(self):
        self.both(
            f"MERGE INTO @.# t USING ({some_rows(self.next_id - 20, 40)}) s "
            f"ON t.id = s.id AND t.id >= {self.next_id - 20} "
            "WHEN MATCHED THEN UPDATE SET key = 7 WHEN NOT MATCHED THEN INSERT *"
        )
        self.next_id += 20

    def compact(self):
        where = f"id = {self.rng.randrange(self.next_id)}"
        self.both(
            f"CALL @.system.rewrite_data_files(table => '#', where => '{where}', "
            "options => map('rewrite-all', 'true'))"
        )

    def tidy(self):
        """Iceberg fails to rewrite the position deletes of some tables that have several specs."""
        if len(self.specs) == len(SPECS) - 1:
            self.both(
                "CALL @.system.rewrite_position_delete_files(table => '#', "
                "options => map('rewrite-all', 'true'))"
            )
        self.both("CALL @.system.rewrite_manifests('#')")

    def repartition(self):
        self.both(f"ALTER TABLE @.# ADD PARTITION FIELD {self.specs.pop()}")
        self.insert()

    def refresh(self):
        self.index("refresh")

    def check(self, queries):
        rng, catalogs, table = self.rng, self.catalogs, f"@.{self.space}.a"
        assert bag(catalogs.own(f"SELECT * FROM {table}")) == bag(
            catalogs.own(f"SELECT * FROM @.{self.space}.b")
        )
        snapshots = [
            id_
            for (id_,) in catalogs.own(
                f"SELECT snapshot_id FROM {table}.snapshots ORDER BY committed_at"
            )
        ]
        for _ in range(queries):
            columns = rng.choice(
                ["*", "id, key", "id, _file, _pos", "count(*), max(key), count(price)"]
            )
            when = rng.choice(["", "", f"VERSION AS OF {rng.choice(snapshots)}"])
            query = f"SELECT {columns} FROM {table} {when} WHERE {some_filter(rng)}"
            try:
                wanted = catalogs.own(query)
            except Py4JJavaError as failure:
                if "String.startsWith" not in str(failure):  # Iceberg's own, on a null partition.
                    raise
                continue
            assert bag(catalogs.stock(query)) == bag(wanted), query

    def play(self, queries):
        changes = [
            self.delete,
            self.update,
            self.merge,
            self.compact,
            self.tidy,
            self.refresh,
        ]
        self.check(2 * queries)
        for change in [*self.rng.sample(changes, len(changes)), self.repartition, self.delete]:
            change()
            self.check(queries)
        assert plans_made(self.catalogs.served, f"{self.space}.a") > 8 * queries
        assert plans_made(self.catalogs.served, f"{self.space}.b") == 0
