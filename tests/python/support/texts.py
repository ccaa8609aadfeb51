"""Random texts and queries, with plain twins of icepin's words, its match() and its BM25."""

import collections
import itertools
import math
import re
import unicodedata

import pyarrow as pa

import icepin

NAME = "shop.notes"
SCHEMA = pa.schema({"id": pa.int64(), "shop": pa.int32(), "text": pa.string()})
VOCABULARY = (
    *("the", "a", "of", "timeout", "Timeouts", "connection", "CONNECTED", "reset", "retry", "or"),
    *(
        "Straße",
        "STRASSE",
        "café",
        "cafe\u0301",
        "cafe",
        "ΟΔΟΣ",
        "οδος",
        "\ufb01le",
        "file",
        "x\u00b2",
    ),
    *(
        "東京",
        "東京都",
        "京",
        "7f3a9c",
        "10.0.0.7",
        "user_id",
        "o'neil",
        "İstanbul",
        "\u212aelvin",
        "50%",
    ),
    *(f"w{number}" for number in range(300)),
)
WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(VOCABULARY) + 1)))
GAPS = (" ", " ", " ", ", ", "\n", "-", " \u2014 ", "")
UNSPACED = "[\u3005-\u9fff]"


def words_of(text):
    """Enough of the rules for VOCABULARY."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    words = []
    for run in re.findall(r"(?:[^\W_]|[\u0300-\u036f])+", folded):
        for piece in filter(None, re.split(f"({UNSPACED}+)", run)):
            if re.match(UNSPACED, piece):
                words += [piece[at // 2 : (at + 3) // 2] for at in range(2 * len(piece) - 1)]
            else:
                words.append(piece)
    return words


def some_words(rng, count):
    return rng.choices(VOCABULARY, cum_weights=WEIGHTS, k=count)


def random_text(rng):
    if rng.random() < 0.05:
        return rng.choice((None, "", " ... "))
    words = some_words(rng, rng.choice((1, 3, 8, 8, 30)))
    return "".join(word + rng.choice(GAPS) for word in words)


def random_phrase(rng):
    text = " ".join(some_words(rng, rng.choice((1, 1, 1, 2))))
    is_prefix = rng.random() < 0.2
    wanted = words_of(text := text[:3] if is_prefix and rng.random() < 0.5 else text)

    def holds(words):
        places = (words[at : at + len(wanted)] for at in range(len(words) - len(wanted) + 1))
        return any(
            found[:-1] == wanted[:-1]
            and (found[-1].startswith(wanted[-1]) if is_prefix else found[-1] == wanted[-1])
            for found in places
        )

    quoted = f'"{text}"' if " " in text or rng.random() < 0.2 else text
    return quoted + "*" * is_prefix, holds


def random_query(rng, depth=2):
    """The text of a query, and a test of a row's words."""
    if depth == 0 or rng.random() < 0.35:
        return random_phrase(rng)
    (left, first), (right, second) = (random_query(rng, depth - 1) for _ in range(2))
    return rng.choice(
        (
            (f"({left}){rng.choice((' ', ' AND '))}({right})", lambda it: first(it) and second(it)),
            (f"{left} OR {right}", lambda it: first(it) or second(it)),
            (
                f"({left}) {rng.choice(('-', 'NOT '))}({right})",
                lambda it: first(it) and not second(it),
            ),
        )
    )


def bm25(texts, query):
    """The score of each ID whose text has any of the words."""
    counts = {id_: collections.Counter(words_of(text or "")) for id_, text in texts.items()}
    counts = {id_: own for id_, own in counts.items() if own}
    average = sum(own.total() for own in counts.values()) / max(len(counts), 1)
    scores = collections.defaultdict(float)
    for word in words_of(query):
        holders = [id_ for id_, own in counts.items() if word in own]
        weight = math.log(1 + (len(counts) - len(holders) + 0.5) / (len(holders) + 0.5))
        for id_ in holders:
            count, length = counts[id_][word], counts[id_].total()
            scores[id_] += weight * count * 2.2 / (count + 1.2 * (0.25 + 0.75 * length / average))
    return scores


class Notes:
    """`rows` is what the table should hold, by ID."""

    def __init__(self, catalog, rng, count=400):
        self.rng, self.rows, self.next_id = rng, {}, 0
        self.iceberg = catalog.create_table(NAME, SCHEMA)
        self.iceberg.append(self.more(count))
        self.arguments = [NAME, "--catalog", catalog.properties["uri"]]
        self.table = icepin.open(NAME, catalog=catalog.properties["uri"])

    def more(self, count):
        self.next_id += count
        return self.put(range(self.next_id - count, self.next_id))

    def put(self, ids):
        rng = self.rng
        rows = [{"id": id_, "shop": rng.randrange(50), "text": random_text(rng)} for id_ in ids]
        self.rows |= {row["id"]: row for row in rows}
        return pa.Table.from_pylist(rows, SCHEMA)

    @property
    def texts(self):
        return {id_: row["text"] for id_, row in self.rows.items()}

    def passing(self, test):
        texts = self.texts.items()
        return sorted(id_ for id_, text in texts if text is not None and test(words_of(text)))

    def forget(self, ids):
        for id_ in ids:
            del self.rows[id_]

    def change(self):
        rng, table = self.rng, self.table
        some = rng.sample(sorted(self.rows), min(len(self.rows), rng.choice((1, 10, 60))))
        match rng.choice(("append", "foreign", "delete", "delete_word", "upsert", "compact")):
            case "append":
                table.append(self.more(rng.choice((1, 150))))
            case "foreign":
                self.iceberg.refresh().append(self.more(30))
                table.refresh()
            case "delete":
                table.delete(keys={"id": some})
                self.forget(some)
            case "delete_word":
                word = f"w{rng.randrange(20)}"
                table.delete(f"match(text, '{word}')")
                self.forget(self.passing(lambda words: word in words))
            case "upsert":
                table.upsert(self.put(some), "id")
            case "compact":
                table.compact()
        for index in table.list_indexes():
            if rng.random() < 0.5:
                table.refresh_index(index.name, mode=rng.choice(("automatic", "automatic", "fold")))


def table_of(catalog, texts, name=NAME):
    rows = pa.table(
        {"id": pa.array(range(len(texts)), pa.int64()), "text": pa.array(texts, pa.string())}
    )
    catalog.create_table(name, rows.schema).append(rows)
    return icepin.open(name, catalog=catalog.properties["uri"])


def sorted_ids(result):
    return sorted(pa.table(result)["id"].to_pylist())
