"""An index through random histories of its table, held at each step to a model and to a scan."""

import collections
import random

import pytest

from support.index_model import (
    SEEDS,
    SHAPES,
    Trial,
    random_steps,
)


@pytest.mark.parametrize("shape", SHAPES)
def test_random_histories(tmp_path, catalog, shape):
    seen = collections.Counter()
    for number in range(SEEDS):
        owner = ("storage", "catalog")[(list(SHAPES).index(shape) + number) % 2]
        database = tmp_path / "catalog.db" if owner == "catalog" else None
        seed = f"{shape} {owner} {number}"
        print(f"The steps of seed '{seed}':")
        with Trial(tmp_path / f"table_{number}", SHAPES[shape], database) as trial:
            trial.play(seed, random_steps(random.Random(seed)))
            assert trial.report("show")["owner"] == owner
        seen += trial.seen
    print(seen)
    wanted = {"folded", "leaves-reused"}
    if shape != "rising":
        wanted |= {"layered", "layers-merged"}
    if shape not in ("composite", "nested"):
        wanted.add("conforming")
    assert wanted <= seen.keys()
