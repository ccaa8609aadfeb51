"""Change events as Debezium and Kafka Connect's JSON converter write them."""

import base64
import datetime as dt
import json
from decimal import Decimal

import pyarrow as pa
import pytest

import icepin
import support
from support.change_model import NAME, OLD, without

pytestmark = [pytest.mark.filterwarnings("ignore:no index of")]

UNAVAILABLE = "__debezium_unavailable_value"
MOMENT = dt.datetime(2018, 6, 20, 15, 13, 16, 945104)
ROUNDED = MOMENT.replace(microsecond=945000)
MONEY, MICROS, TIME = pa.decimal128(9, 2), pa.timestamp("us"), pa.time64("us")
CONNECT = "org.apache.kafka.connect.data."


def encoded(data):
    if isinstance(data, int):
        data = data.to_bytes(data.bit_length() // 8 + 1, signed=True)
    return base64.b64encode(data).decode()


def decimal(scale):
    return {"type": "bytes", "name": CONNECT + "Decimal", "parameters": {"scale": str(scale)}}


def time(name):
    return {"type": "int64", "name": name if "." in name else f"io.debezium.time.{name}"}


def event(op, after=None, before=None, lsn=1):
    return {"before": before, "after": after, "source": {"db": "a", "lsn": lsn}, "op": op}


def wrapped(payload, **schemas):
    fields = [schema | {"field": name} for name, schema in schemas.items()]
    sides = [{"type": "struct", "fields": fields, "field": side} for side in ("before", "after")]
    return {"schema": {"type": "struct", "fields": sides}, "payload": payload}


@pytest.fixture
def apply(tmp_path):
    def upsert(table, *events, indent=None, **options):
        path = tmp_path / "events"
        path.write_text("".join(json.dumps(it, indent=indent) + "\n" for it in events))
        return table.upsert(path, "id", envelope="debezium", **options)

    return upsert


@pytest.fixture
def store(ours, apply):
    """What a column holds after an update."""

    def update(type_, value, schema, old=None):
        table = ours.create_table(NAME, pa.table({"id": [1], "v": pa.array([old], type_)}))
        change = event("u", {"id": 1, "v": value})
        apply(table, wrapped(change, v=schema) if schema else change)
        return table.scan().to_arrow()["v"].to_pylist()

    return update


@pytest.mark.parametrize("wrap", [wrapped, lambda it: it])
@pytest.mark.parametrize("indent", [None, 2])
def test_operations_apply_in_order(table, notes, apply, wrap, indent):
    events = [
        event("r", {"id": 30, "note": "read"}),
        event("c", {"id": 31, "note": "made"}),
        event("u", {"id": 31, "note": "changed"}, {"id": 31, "note": "made"}),
        event("d", before={"id": 1, "note": None}),
        None,
        event("d", before={"id": 2}),
        None,
        event("c", {"id": 2, "note": None}),
    ]
    assert apply(table, *map(wrap, events), indent=indent).keys_read == 6
    assert notes() == without(OLD, 1) | {30: "read", 31: "changed", 2: None}


def test_a_pipe_may_be_ordered_by_the_source(table, notes, catalog_uri):
    events = [None, *(event("u", {"id": 1, "note": f"at {n}"}, lsn=n) for n in (10, 9))]
    command = "table", "upsert", NAME, "-", "--key=id", "--envelope=debezium"
    for feed in (events, [None], []):
        text = "".join(json.dumps(it) + "\n" for it in feed)
        support.run(*command, "--order-by=source.lsn", f"--catalog={catalog_uri}", input=text)
        assert notes() == OLD | {1: "at 10"}


@pytest.mark.parametrize(
    ("type_", "value", "schema", "expected"),
    [
        (MONEY, encoded(-1999), decimal(2), Decimal("-19.99")),
        (MONEY, encoded(15), decimal(1), Decimal("1.5")),
        (MONEY, encoded(15), decimal(-2), Decimal(1500)),
        (MONEY, 19.99, decimal(2), Decimal("19.99")),
        (MONEY, "19.99", None, Decimal("19.99")),
        (MONEY, "1234", {"type": "string"}, Decimal(1234)),
        (MONEY, {"scale": 1, "value": encoded(128)}, None, Decimal("12.8")),
        (pa.float64(), encoded(125), decimal(2), 1.25),
        (pa.string(), encoded(1250), decimal(2), "12.50"),
        (pa.date32(), 17702, None, MOMENT.date()),
        (pa.date32(), -1, time("Date"), dt.date(1969, 12, 31)),
        (pa.date32(), "2018-06-20Z", None, MOMENT.date()),
        (MICROS, 1529507596945104, time("MicroTimestamp"), MOMENT),
        (MICROS, 1529507596945104000, time("NanoTimestamp"), MOMENT),
        (MICROS, 1529507596945, time("Timestamp"), ROUNDED),
        (MICROS, 1529507596945, time(CONNECT + "Timestamp"), ROUNDED),
        (MICROS, "2018-06-20T15:13:16.945104Z", None, MOMENT),
        (pa.timestamp("us", "UTC"), f"{MOMENT}Z", None, MOMENT.replace(tzinfo=dt.UTC)),
        (pa.int64(), 1529507596945, time("Timestamp"), 1529507596945),
        (TIME, 54796945104, time("MicroTime"), MOMENT.time()),
        (TIME, 54796945, time("Time"), ROUNDED.time()),
        (pa.binary(), encoded(b"\xff\xff\0"), None, b"\xff\xff\0"),
        (pa.binary(), "abcd", {"type": "bytes"}, base64.b64decode("abcd")),
        (pa.string(), 'a"\\\n\u20ac', None, 'a"\\\n\u20ac'),
        (pa.list_(MONEY), [encoded(100), None], {"items": decimal(2)}, [1, None]),
        (pa.map_(pa.string(), MONEY), {"a": encoded(100)}, {"values": decimal(2)}, [("a", 1)]),
        (
            pa.struct({"x": MONEY}),
            {"X": encoded(100)},
            {"fields": [decimal(2) | {"field": "X"}]},
            {"x": 1},
        ),
    ],
)
def test_values(store, type_, value, schema, expected):
    assert store(type_, value, schema) == [expected]


@pytest.mark.parametrize(
    ("type_", "value", "schema", "message"),
    [
        (MICROS, 1529507596945, None, "ambiguous.*schemas.enable"),
        (TIME, 5, None, "ambiguous"),
        (MICROS, 5, {"type": "int64"}, "no date or time"),
        (TIME, -5, time("MicroTime"), "no time of day"),
        (MICROS, 1, time("NanoTimestamp"), "too many digits"),
        (MONEY, encoded(1999), None, "ambiguous.*scale"),
        (MONEY, "1234", None, "ambiguous"),
        (MONEY, encoded(1999), decimal(3), "too many digits"),
        (MONEY, encoded(10**50), decimal(2), "38 digits"),
        (MONEY, {"value": "AQ=="}, None, "no scale"),
        (pa.binary(), "00ff", None, "base64 or hex"),
    ],
)
def test_a_doubtful_value_is_refused(store, type_, value, schema, message):
    with pytest.raises(icepin.InvalidArgumentError, match=f"line 1: column 'v'.*{message}"):
        store(type_, value, schema)


@pytest.mark.parametrize(
    ("type_", "old", "placeholder", "schema"),
    [
        (pa.string(), "long", UNAVAILABLE, None),
        (pa.string(), "{}", f'{{"{UNAVAILABLE}":"{UNAVAILABLE}"}}', None),
        (pa.binary(), b"long", encoded(UNAVAILABLE.encode()), None),
        (pa.binary(), b"long", UNAVAILABLE.encode().hex(), None),
        (pa.list_(pa.string()), ["long"], [UNAVAILABLE], None),
        (pa.list_(pa.int64()), [1], list(UNAVAILABLE.encode()), None),
        (pa.list_(pa.float64()), [1], [float(byte) for byte in UNAVAILABLE.encode()], None),
        (
            pa.list_(MONEY),
            [1],
            [encoded(byte * 100) for byte in UNAVAILABLE.encode()],
            {"type": "array", "items": decimal(2)},
        ),
        (pa.map_(pa.string(), pa.string()), [("a", "b")], {UNAVAILABLE: UNAVAILABLE}, None),
    ],
)
def test_a_placeholder_leaves_the_value(store, type_, old, placeholder, schema):
    assert store(type_, placeholder, schema, old) == [old]


def test_a_placeholder_takes_the_value_of_an_earlier_event_or_of_before(table, notes, apply):
    apply(
        table,
        event("c", {"id": 30, "note": "long"}),
        event("u", {"id": 30, "note": UNAVAILABLE}),
        event("u", {"id": 31, "note": UNAVAILABLE}, {"id": 31, "note": "before"}),
    )
    assert notes() == OLD | {30: "long", 31: "before"}


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (event("c", {"id": 30, "note": UNAVAILABLE}), "'note' as unavailable"),
        (event("u", {"id": 30, "note": "a"}, {"id": 2, "note": "a"}), "changes the key 'id'"),
        (event("d", before={"id": 2}) | {"source": {"db": "b"}}, "'source.db' is 'b', .* 'a'"),
        (event("t"), "truncates"),
        (event("m"), "not c, r, u or d"),
        (event("d"), "no object as its 'before'"),
        (event("d", before={"note": "a"}), "null"),
        (event("u", '{"id": 1}'), "no object as its 'after'"),
        ({"id": 1, "note": "flat"}, "no 'op'"),
    ],
)
def test_a_bad_event_names_its_line(table, notes, apply, bad, message):
    with pytest.raises(icepin.InvalidArgumentError, match=f"events: line 3: .*{message}"):
        apply(table, event("d", before={"id": 1}), None, bad)
    assert notes() == OLD


def test_extra_columns(table, notes, apply):
    change = event("u", {"id": 1, "note": "new", "op": 1, "source": 2})
    with pytest.raises(icepin.InvalidArgumentError, match="no column 'op'"):
        apply(table, change)
    apply(table, change, ignore_extra_columns=True)
    assert notes() == OLD | {1: "new"}
