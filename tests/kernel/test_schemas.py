"""Lazy objects of the real libraries are described, and each tells if it has been computed."""

import threading
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from xagent_jupyter.kernel.describe import schemas
from xagent_jupyter.kernel.describe.variables import describe, inspect, kernel_state

DATA = {"n": [2, 1, 3, None], "unit price": [1.5, 2.0, 2.0, 4.0]}


def summaries(**values):
    """Describe the values in every way that there is, and return the summaries."""
    shell = SimpleNamespace(user_ns=values | {"nested": [values]}, user_ns_hidden={})
    pointing = " ".join(f"@{name} @{name}.n" for name in shell.user_ns)
    kernel_state(shell, pointing)
    inspect("nested", [values])
    found = {v.name: v.summary for v in kernel_state(shell, "").variables if v.name in values}
    for name, value in values.items():
        assert inspect(name, value)[0] == f"{name}: {found[name]}"
    return found


def test_a_lazy_polars_frame_is_not_collected():
    ran = []
    noting = pl.col("n").map_batches(lambda s: ran.append(1) or s, return_dtype=pl.Int64)
    lazy = pl.LazyFrame(DATA).with_columns(noting)
    untyped = lazy.select(pl.col("n").map_elements(lambda n: ran.append(n) or n))
    assert summaries(lazy=lazy, broken=lazy.select("absent"), untyped=untyped) == {
        "untyped": "polars LazyFrame",
        "lazy": "polars LazyFrame, not computed, 2 columns: n (Int64), 'unit price' (Float64)",
        "broken": "polars LazyFrame",
    }
    assert not ran
    assert lazy.collect().height == untyped.collect().height == 4 and ran


def test_a_schema_that_is_slow_to_come_delays_a_description_once(monkeypatch):
    monkeypatch.setattr(schemas, "WAIT_SECONDS", 0.05)
    gate, asked = threading.Event(), []

    def schema():
        asked.append(1)
        gate.wait(60)
        return {"n": pl.Int64}

    slow = pl.defer(pl.DataFrame, schema=schema)
    assert [describe("slow", slow).summary for _ in range(3)] == ["polars LazyFrame"] * 3
    gate.set()
    schemas._fetching.join()
    assert asked == [1]


def test_an_arrow_stream_is_not_read(tmp_path):
    from pyarrow import dataset, parquet

    table = pa.table(DATA)
    reader = pa.RecordBatchReader.from_batches(table.schema, table.to_batches())
    parquet.write_table(table, tmp_path / "a.parquet")
    files = dataset.dataset(tmp_path)
    (tmp_path / "a.parquet").unlink()
    listed = "2 columns: n (int64), 'unit price' (double)"
    assert summaries(table=table, reader=reader, files=files, n=table["n"]) == {
        "table": f"pyarrow Table, 4 rows × {listed}",
        "reader": f"pyarrow RecordBatchReader, not computed, {listed}",
        "files": f"pyarrow FileSystemDataset, not computed, {listed}",
        "n": "pyarrow ChunkedArray, 4 values (int64)",
    }
    assert reader.read_all() == table


def test_dask_and_xarray_run_no_task():
    import dask
    import dask.array as da
    import dask.dataframe as dd
    import xarray as xr

    def scheduler(*graph, **_):
        ran.append(graph)
        raise RuntimeError

    ran = []
    frame = dd.from_pandas(pd.DataFrame(DATA), npartitions=2).set_index("unit price")
    array = da.ones((4, 3), chunks=2)
    cube = xr.Dataset({"heat": (("time", "x"), array)}, coords={"time": np.arange(4)})
    with dask.config.set(scheduler=scheduler):
        found = summaries(
            frame=frame,
            n=frame.n,
            some=array[array > 0],
            cube=cube,
            heat=cube.heat,
            one=frame.sum(),
        )
        assert not ran
        with pytest.raises(RuntimeError):
            repr(frame)  # To show it, Dask sorts the data.
    assert found == {
        "frame": "dask DataFrame, not computed, 1 columns: n (float64)",
        "n": "dask Series, not computed (float64)",
        "one": "dask Series, not computed (float64)",
        "some": "dask Array, shape (?,) (float64)",
        "cube": "xarray Dataset, dimensions (time: 4, x: 3), indexed by time, 1 variables: "
        "heat (float64 over time × x)",
        "heat": "xarray DataArray, shape (time: 4, x: 3) (float64), indexed by time",
    }


def test_ibis_sends_no_query_even_in_interactive_mode(monkeypatch):
    import ibis

    database, sent = ibis.sqlite.connect(), []
    database.con.execute("create table sales (n integer, region text)")
    table = database.table("sales")
    monkeypatch.setattr(ibis.options, "interactive", True)
    database.con.set_trace_callback(sent.append)
    assert summaries(table=table, n=table.n, total=table.n.sum()) == {
        "table": "ibis Table, not computed, 2 columns: n (int64), region (string)",
        "n": "ibis IntegerColumn, not computed (int64)",
        "total": "ibis IntegerScalar",
    }
    assert not sent
    assert repr(table) and sent
