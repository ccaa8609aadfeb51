"""An index knows the pages of list columns whose writer left no offset index."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import icepin
import support

NAME, ROWS = "shop.things", 6000
PAGE_BYTES = 300_000  # More than the first block of zstd, which is all that an index build reads.


def rows_of(lengths):
    rng = np.random.default_rng(1)
    lists = [None if length < 0 else rng.random(length).tolist() for length in lengths]
    return pa.table({"id": range(len(lists)), "values": pa.array(lists, pa.list_(pa.float64()))})


def indexed(catalog, catalog_uri, file, schema):
    catalog.create_table(NAME, schema).add_files([str(file)])
    table = icepin.open(NAME, catalog=catalog_uri)
    table.create_index("by_id", "id")
    return table


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("codec", ["zstd", "snappy", "none"])
def test_a_row_costs_only_its_pages(catalog, catalog_uri, tmp_path, version, codec):
    lengths = np.random.default_rng(2).integers(-1, 400, ROWS)
    lengths[1234] = 100_000
    rows, file = rows_of(lengths), tmp_path / "rows.parquet"
    options = {"data_page_size": PAGE_BYTES, "use_dictionary": False, "write_page_index": False}
    pq.write_table(rows, file, data_page_version=version, compression=codec, **options)
    table = indexed(catalog, catalog_uri, file, rows.schema)
    support.run("index", "verify", NAME, "by_id", "--catalog", catalog_uri)

    for ids in ([0], [1234], [ROWS - 1], [10, 11, 3000]):
        cold = icepin.open(NAME, catalog=catalog_uri, context=icepin.Context())
        scan = cold.scan(where=f"id IN ({', '.join(map(str, ids))})", index="by_id")
        assert scan.to_arrow().to_pydict() == rows.take(ids).to_pydict()
        assert scan.stats.bytes_read < file.stat().st_size / 5
    for id_ in range(0, ROWS, 7):
        assert table.lookup({"id": id_}).to_arrow().to_pylist() == rows.slice(id_, 1).to_pylist()


def test_levels_that_outgrow_the_first_block(catalog, catalog_uri, tmp_path):
    lengths = np.random.default_rng(3).integers(0, 3, 1_500_000)
    offsets = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    flags = np.random.default_rng(4).random(offsets[-1]) < 0.5
    rows = pa.table({"id": range(len(lengths)), "flags": pa.ListArray.from_arrays(offsets, flags)})
    file = tmp_path / "rows.parquet"
    options = {"data_page_size": 1 << 24, "max_rows_per_page": 700_000, "write_page_index": False}
    pq.write_table(rows, file, 2**21, data_page_version="1.0", compression="zstd", **options)
    table = indexed(catalog, catalog_uri, file, rows.schema)
    for id_ in (0, 699_999, 700_000, 1_499_999):
        assert table.lookup({"id": id_}).to_arrow().to_pylist() == rows.slice(id_, 1).to_pylist()


def test_a_damaged_list_column_does_not_stop_an_index_on_another(catalog, catalog_uri, tmp_path):
    rows, file = rows_of([50] * 100), tmp_path / "rows.parquet"
    pq.write_table(rows, file, use_dictionary=False, write_page_index=False)
    start = pq.read_metadata(file).row_group(0).column(1).data_page_offset
    data = bytearray(file.read_bytes())
    data[start : start + 20] = b"\xff" * 20
    file.write_bytes(data)
    table = indexed(catalog, catalog_uri, file, rows.schema)
    assert table.lookup({"id": 7}, ["id"]).to_arrow().to_pylist() == [{"id": 7}]
    with pytest.raises(icepin.Error, match="damaged"):
        table.lookup({"id": 7}).to_arrow()


def with_two_lists(catalog, catalog_uri, tmp_path):
    """Only the pages of `values` are over the limit of the first table that is returned."""
    rows, file = rows_of([200] * ROWS), tmp_path / "rows.parquet"
    rows = rows.append_column("tags", pa.array([[1]] * ROWS))
    options = {"data_page_size": PAGE_BYTES, "use_dictionary": False, "write_page_index": False}
    pq.write_table(rows, file, compression="snappy", **options)
    catalog.create_table(NAME, rows.schema).add_files([str(file)])
    limited, usual = (
        icepin.open(NAME, catalog=catalog_uri, context=icepin.Context(properties=properties))
        for properties in ({"icepin.max-page-bytes": str(PAGE_BYTES // 2)}, {})
    )
    limited.create_index("partly", "id")
    return limited, usual, file


def test_a_limit_on_pages_does_not_make_an_index_look_damaged(catalog, catalog_uri, tmp_path):
    limited, usual, _ = with_two_lists(catalog, catalog_uri, tmp_path)
    assert usual.verify_index("partly").entries == limited.verify_index("partly").entries == ROWS
    usual.refresh_index("partly", mode="full")
    with pytest.raises(icepin.UnsupportedError, match=r"icepin\.max-page-bytes"):
        limited.verify_index("partly")


def test_fuller_maps_take_the_place_of_those_in_the_cache(catalog, catalog_uri, tmp_path):
    _, table, file = with_two_lists(catalog, catalog_uri, tmp_path)
    assert table.scan(["tags"], where="id = 7", index="partly").to_arrow().num_rows == 1
    table.refresh_index("partly", mode="full")
    scan = table.scan(where="id = 3000", index="partly")
    assert scan.to_arrow().num_rows == 1
    pages = file.stat().st_size / PAGE_BYTES
    assert scan.stats.requests < pages
