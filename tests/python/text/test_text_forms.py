"""A file as people save it gives the clean file's rows, or an error that names the line."""

import datetime as dt
import gzip
import json
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import icepin
from support.aws_signing import keys
from support.http_mock import Answer, serving

pytestmark = pytest.mark.filterwarnings("ignore:.*taken as the header")

CLEAN = "id,name,price,day\n1,Zoë,1234.5,2026-01-31\n2,,0.25,2026-03-04\n"
ROWS = [
    {"id": 1, "name": "Zoë", "price": 1234.5, "day": dt.date(2026, 1, 31)},
    {"id": 2, "name": None, "price": 0.25, "day": dt.date(2026, 3, 4)},
]
OBJECTS = json.loads(json.dumps(ROWS, default=str))
LINES = "".join(json.dumps(row) + "\n" for row in OBJECTS)
QUOTED = re.sub(r"(?m)(^|,)([^,\n]*)(?=.*\n)", r'\1"\2"', CLEAN)


def zstd(content):
    return pa.compress(content, "zstd", asbytes=True)


@pytest.mark.parametrize(
    "text",
    [
        *(CLEAN.replace(",", separator) for separator in [";", "\t", "|", ", ", " ; "]),
        *(CLEAN.replace("\n", end) for end in ["\r\n", "\r", ",\n", "\n\n", "\n,,,\n \n"]),
        "\ufeff" + CLEAN.rstrip() + "\x1a",
        "sep=:\n" + CLEAN.replace(",", ":"),
        "Orders\n" + CLEAN,
        "Orders, by day\n# made today\n\n" + CLEAN,
        "Orders,,,\nExported:,2026-01-01,,\n,,,\n" + CLEAN,
        "id;name;price;day\n1;Zoë;1.234,5;31.01.2026\n2;;0,25;04.03.2026\n",
        'id,name,price,day\n1,Zoë,"1,234.50",1/31/2026\n2,,0.25,3/4/2026\n',
        CLEAN.replace("\n2", "\n\ufeffid,name,price,day\n2"),
        QUOTED,
        QUOTED.replace("\n", "\r\n"),
        LINES,
        "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
        json.dumps(OBJECTS),
        json.dumps(OBJECTS, indent=2),
        "\n".join(json.dumps(row, indent=1) for row in OBJECTS),
    ],
)
def test_the_same_rows(read, text):
    assert read(text).to_pylist() == ROWS


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        (gzip.compress(CLEAN.encode("cp1252")), {"encoding": "windows-1252"}),
        (CLEAN.replace(",", "~"), {"separator": "~"}),
        ("a,b,c,d\n" + CLEAN, {"header_line": 2}),
        (CLEAN.replace(",,", ",NULL,"), {"null_text": "NULL"}),
        ("id,price,day,name\n1,1234.5,2026-01-31,Zoë\n2,0.25,2026-03-04\n", {"pad_rows": True}),
        (
            CLEAN.partition("\n")[2],
            {"no_header": True, "schema": "id long, name string, price double, day date"},
        ),
    ],
    ids=range(7),
)
def test_with_an_option(read, text, options):
    assert read(text, **options).to_pylist() == ROWS


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("name\nSmith, J\nplain\n", [{"name": "Smith, J"}, {"name": "plain"}]),
        ("price\n1,5\n2,5\n", [{"price": 1.5}, {"price": 2.5}]),
        ("Report\n\nid\n1\n", [{"id": 1}]),
        ("name\n\nAnn\nBo\n", [{"name": "Ann"}, {"name": "Bo"}]),
        ("Staff list\nname,town\nAnn,Rome\n", [{"name": "Ann", "town": "Rome"}]),
        ('a,b\n5" nail,x|y\n', [{"a": '5" nail', "b": "x|y"}]),
        (",a,,b\n0,1,x,2\n", [{"__index_level_0__": 0, "a": 1, "column_3": "x", "b": 2}]),
        ("a,b\n", []),
        ('"a"\r\n\r\n"x"\r\n"5"\r\n', [{"a": None}, {"a": "x"}, {"a": "5"}]),
        ('a,b\n"x",""\n', [{"a": "x", "b": ""}]),
        ('a,b\n"",""\n,\n,""\n', [{"a": "", "b": ""}, {"a": None, "b": ""}]),
        ('"=a"\r\n"\'=1"\r\n', [{"=a": "'=1"}]),
    ],
)
def test_the_header(read, text, rows):
    assert read(text).to_pylist() == rows


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a,b\n1,2\n3,4,5\n", "line 3: '3,4,5' has 3 cells, but the header in line 1 has 2"),
        ("a,b\n1,x,y\n2,x,y\n", "line 2: '1,x,y' has 3 cells"),
        ('a,b\n"x\ny",2\n3', "line 4: '3' has 1 cell.*pad_rows"),
        ('a,b\n1,"x\n2,y\n', "line 2: .*never closed"),
        ('a,b\n1,"x"y\n', "line 2: .*after a closing quote"),
        ("1,x\n2,y\n", "line 1: .*the header or a row.*header_line.*no_header"),
        ("# name,city\nAnn,Bern\nBob,Rome\n", "line 1: '# name,city' is ambiguous.*header_line"),
        ("name\nSmith,J\nDoe,J\n", "line 1: 'name' is ambiguous.*header_line"),
        ("a,b,a\n1,2,3\n", "line 1: columns 1 and 3 are both named 'a'"),
        (b"a,b\n1,2\n3,caf\xe9\n", "line 3: the text is not UTF-8.*encoding"),
        (CLEAN.encode("utf-16"), "line 1: .*encoding"),
        ("a,b\n".encode("utf-16-le"), "line 1: .*zero byte.*encoding"),
        ('{"a":1}\n{"a":2', "line 2: the JSON is truncated"),
        ('{"a":1}\n\n{"a":01}\n', "line 3: bad JSON at '01}'"),
        ('{"a":"\\ud800"}\n', "line 1: .*invalid escape"),
        ('{"a":1}\n[1]\n', r"line 2: '\[1\]' is no object"),
        ('{"a":1}\n{"a":1,"a":2}\n', "line 2: the object has column 'a' twice"),
        ('[\n{"a":1},\n{"a":\nx}]', "line 3: bad JSON"),
        ('[\n{"a":1},\n', "line 3: .*array is not closed"),
        (gzip.compress(CLEAN.encode())[:-3], "the gzip data is cut short"),
        (zstd(CLEAN.encode())[:-3], "the zstd data is cut short"),
        (gzip.compress(CLEAN.encode()) + b"junk", "the gzip data is damaged"),
        (b"PK\x03\x04", "the file is a workbook"),
        ("a  b\n1  2\n(1 row)\n", "the text is a table that was printed"),
        ("\n", "the text is empty"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_refusals(read, text, words):
    with pytest.raises(icepin.Error, match=f"rows.csv: {words}"):
        read(text)


@pytest.mark.parametrize(("compress", "ending"), [(gzip.compress, "gz"), (zstd, "zst")])
def test_many_blocks_in_several_members(read, compress, ending):
    text = ("id,note\n" + "".join(f'{n},"é\r\n{n}"\r\n' for n in range(200_000))).encode()
    found = read(compress(text[:1_000_001]) + compress(text[1_000_001:]), f"rows.CSV.{ending}")
    assert found == read(text)
    assert found["note"].to_pylist() == [f"é\r\n{n}" for n in range(200_000)]


def test_the_first_bad_line_is_named(read):
    lines = [f"{n},x\n" if n % 250_000 else "0,x,y\n" for n in range(1, 1_000_000)]
    with pytest.raises(icepin.InvalidArgumentError, match="line 250001: "):
        read("a,b\n" + "".join(lines))


@pytest.mark.parametrize(
    ("limit", "content", "words"),
    [
        ("line-bytes", "a,b\n1," + "x" * 60, "line 2: "),
        ("line-bytes", 'a,b\n1,"' + "x\n" * 2_000_000, "line 2: .*quote may be left open"),
        ("spooled-bytes", gzip.compress(b"a\n" * 1000), "expands"),
        ("columns", ",".join(f"c{n}" for n in range(60)), "has 60 columns"),
        ("columns", json.dumps(dict.fromkeys(range(60), 1)), "line 1: .*51 columns"),
        ("nesting", '{"a":' + "[" * 100_000, "line 1: .*51 levels"),
        ("row-bytes", json.dumps({"a": [1] * 1000}), "line 1: a row takes"),
    ],
    ids=range(7),
)
def test_limits(saved, limit, content, words):
    with pytest.raises(icepin.UnsupportedError, match=f"{words}.*icepin.max-{limit}"):
        icepin.open(saved(content), properties={f"icepin.max-{limit}": 50})


def test_which_files_are_text(saved, read, tmp_path):
    with pytest.raises(icepin.CorruptError, match=r"not a Parquet file.*format="):
        read(CLEAN, "rows.dat")
    assert read(CLEAN, "rows.dat", format="csv").to_pylist() == ROWS
    assert read("a\tb,c,d\n1\t2,x,y\n", "rows.tsv").column_names == ["a", "b,c,d"]
    pq.write_table(pa.Table.from_pylist(ROWS), tmp_path / "misnamed.csv")
    assert icepin.open(tmp_path / "misnamed.csv").scan().to_arrow().to_pylist() == ROWS
    pq.write_table(pa.Table.from_pylist(ROWS), saved(CLEAN, "in/a.csv").with_name("b.parquet"))
    with pytest.raises(icepin.CorruptError, match=r"a.csv: .*only if all are"):
        icepin.open(tmp_path / "in")


def test_a_file_that_changes(saved):
    files = icepin.open(saved(CLEAN))
    saved(CLEAN + "3,,,\n")
    with pytest.raises(icepin.ConflictError, match="changed since it was opened"):
        files.scan().to_arrow()
    files.refresh()
    assert files.lookup({"id": [3, 1]}, ["name"]).to_arrow()["name"].to_pylist() == ["Zoë", None]


@pytest.mark.parametrize("pack", [bytes, zstd])
def test_in_an_object_store(pack):
    content = pack(b"id,note\n" + b"".join(b"%d,%s\n" % (n, b"x" * 90) for n in range(200_000)))

    def answer(request):
        first, last = request.headers["Range"].removeprefix("bytes=").split("-")
        span = range(len(content))[
            slice(int(first), int(last) + 1) if first else slice(-int(last), None)
        ]
        headers = {"Content-Range": f"bytes {span[0]}-{span[-1]}/{len(content)}", "ETag": '"1"'}
        return Answer(206, content[span.start : span.stop], headers)

    empty = b"<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>"
    with serving() as mock:
        mock.on("GET /bucket/rows.csv", answer)
        mock.on("GET /bucket", Answer(200, empty))
        mock.on("HEAD /bucket/rows.csv", Answer(200, content, {"ETag": '"1"'}))
        files = icepin.open(
            "s3://bucket/rows.csv", properties={"s3.endpoint": mock.url} | keys("me")
        )
        assert files.scan(["id"]).to_arrow()["id"].to_pylist() == list(range(200_000))
        assert len(mock.requests) < 30


def test_a_header_that_lacks_one_name_is_no_title(read):
    """R writes no name for its first column."""
    with pytest.raises(icepin.InvalidArgumentError, match=r"line 2: .* has 3 cells"):
        read("name,score\nr1,Ann,NA\nr2,Bo,5\n")


@pytest.mark.parametrize("header", ["a,b\n", '"a","b"\r\n'])
def test_a_repeated_header_is_passed_over_only_if_it_cannot_be_a_row(read, header):
    def column(text, **options):
        return read(text, **options)["b"].to_pylist()

    words, numbers = header + '"x","y"\n', header + '"x",1\n'
    assert column(numbers * 3) == [1, 1, 1]
    assert column(header + numbers + header, schema="b long") == [1]
    assert column(words + "\ufeff" + words) == ["y", "y"]
    with pytest.warns(Warning, match="line 3 equals the header"):
        assert column(words * 2) == ["y", "b", "y"]
    with pytest.warns(Warning, match="line 3 equals the header"):
        assert column(numbers * 2, schema="b string") == ["1", "b", "1"]


def test_repeated_headers_in_many_blocks(read):
    text = "".join(f"id,name\n{i},some name\n" for i in range(100_000))
    assert read(text)["id"].to_pylist() == list(range(100_000))
