"""The text forms of values, judged by Python's repr, datetime and decimal, and by NumPy."""

import datetime as dt
import decimal
import math
import random
import struct
import subprocess
import uuid

import numpy as np
import pytest

import support

EPOCH = dt.datetime(1970, 1, 1)
MICROSECOND = dt.timedelta(microseconds=1)
EXACT = decimal.Context(prec=2000)


def check(type_name, cases):
    """Each case is a text, the bytes or the integer that it means, and how it is written back."""
    answers = read(type_name, [text for text, _, _ in cases])
    for (text, meaning, written), (stored, shown) in zip(cases, answers, strict=True):
        got = int.from_bytes(stored, "little", signed=True) if isinstance(meaning, int) else stored
        assert (got, shown) == (meaning, written), text


def read(type_name, texts):
    lines = subprocess.check_output(
        [support.driver("value_text"), type_name],
        input="".join(f"{text}\n" for text in texts),
        encoding="utf-8",
    ).splitlines()
    assert [line for line in lines if line.startswith("!")] == []
    return [(bytes.fromhex(stored), shown) for stored, shown in map(str.split, lines)]


def test_doubles_are_written_as_repr_writes_them():
    rng = random.Random(1)
    reals = [struct.unpack("d", rng.randbytes(8))[0] for _ in range(30_000)]
    reals += [rng.random() * 10.0 ** rng.randint(-14, 24) for _ in range(30_000)]
    reals += [round(rng.uniform(-1000, 1000), rng.randint(0, 4)) for _ in range(5000)]
    reals += [5e-324 * count for count in range(300)]
    powers = [2.0**power for power in range(-1074, 1024)]
    for power in powers + [float(f"1e{power}") for power in range(-323, 309)]:
        reals += [math.nextafter(power, 0), power, math.nextafter(power, math.inf)]
    reals = [real for real in reals if math.isfinite(real)]
    check("double", [(f"{real:.17E}", struct.pack("d", real), repr(real)) for real in reals])


def test_long_texts_beside_a_tie_round_as_python_rounds_them():
    rng = random.Random(2)
    texts = []
    for _ in range(300):
        low = rng.random() * 10.0 ** rng.randint(-310, 300)
        ends = decimal.Decimal(low), decimal.Decimal(math.nextafter(low, math.inf))
        tie = EXACT.divide(EXACT.add(*ends), 2)
        texts += [f"{near:f}" for near in (EXACT.next_minus(tie), tie, EXACT.next_plus(tie))]
    check("double", [(text, struct.pack("d", float(text)), repr(float(text))) for text in texts])


@pytest.mark.parametrize("type_name", ["float16", "float"])
def test_narrow_floats_take_the_fewest_digits_for_their_own_type(type_name):
    if type_name == "float16":
        reals = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    else:
        anywhere = np.frombuffer(random.Random(3).randbytes(200_000), np.uint32)
        edges = [(power << 23) + step for power in range(1, 255) for step in (-1, 0, 1)]
        reals = np.append(anywhere, np.array([*edges, *range(300)], np.uint32)).view(np.float32)
    cases = [
        (repr(float(real)), real.tobytes(), repr(float(np.format_float_scientific(real))))
        for real in reals[np.isfinite(reals)]
    ]
    check(type_name, cases)


@pytest.mark.parametrize(("precision", "scale"), [(1, 0), (9, 2), (20, 19), (38, 0), (38, 38)])
def test_decimals_are_exact(precision, scale):
    rng = random.Random(4)
    numbers = [rng.randrange(10 ** rng.randint(1, precision)) for _ in range(2000)]
    cases = []
    for size in [*numbers, 0, 10**precision - 1]:
        unscaled = rng.choice([size, -size])
        number = EXACT.scaleb(unscaled, -scale)
        for text in (f"{number:f}", f"{EXACT.normalize(number):E}", f" {number:+.45f} "):
            cases.append((text, unscaled, f"{number:f}"))
    check(f"decimal({precision},{scale})", cases)


def test_dates_count_days():
    days = [*range(1, dt.date.max.toordinal(), 97), *range(719_000, 720_000)]
    texts = [dt.date.fromordinal(day).isoformat() for day in days]
    epoch = EPOCH.toordinal()
    check("date", [(text, day - epoch, text) for text, day in zip(texts, days, strict=True)])


def test_far_dates_are_written_as_java_writes_them():
    rng = random.Random(5)
    cases = []
    for day in [-(2**31), 2**31 - 1, *(rng.randrange(-(2**31), 2**31) >> 9 for _ in range(3000))]:
        year, month, of_month = str(np.datetime64(day, "D")).rsplit("-", 2)
        year = f"{int(year):04}" if 0 <= int(year) <= 9999 else f"{int(year):+05}"
        cases.append((f"{year}-{month}-{of_month}", day, f"{year}-{month}-{of_month}"))
    check("date", cases)


def test_times_and_timestamps_in_any_zone():
    rng = random.Random(6)
    times, plain, zoned, nanos = [], [], [], []
    for _ in range(5000):
        micros = rng.randrange(-62 * 10**15, 253 * 10**15) >> rng.choice([0, 5, 30])
        micros -= micros % rng.choice([1, 1000, 1_000_000])
        moment = EPOCH + micros * MICROSECOND
        written = moment.isoformat(timespec="microseconds")
        zone = dt.timezone(dt.timedelta(seconds=rng.randint(-50_000, 50_000) // 30 * 30))
        local = moment.replace(tzinfo=dt.UTC).astimezone(zone)
        times.append((moment.time().isoformat(), micros % 86_400_000_000, written[11:]))
        plain.append((moment.isoformat(rng.choice(" T")), micros, written))
        zoned.append((local.isoformat(), micros, f"{written}+00:00"))
        if 1678 < moment.year < 2262:
            nanos.append((f"{written}007Z", micros * 1000 + 7, f"{written}007+00:00"))
    check("time", times)
    check("timestamp", plain)
    check("timestamptz", zoned)
    check("timestamptz_ns", nanos)


def test_longs_and_uuids():
    rng = random.Random(7)
    longs = [
        sign * (10**power + step) for power in range(19) for step in (-1, 0) for sign in (1, -1)
    ]
    check("long", [(f"{number:+}", number, str(number)) for number in longs])
    ids = [uuid.UUID(bytes=rng.randbytes(16)) for _ in range(200)]
    check("uuid", [(str(one).upper(), one.bytes, str(one)) for one in ids])
