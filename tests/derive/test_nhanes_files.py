import math
import struct
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from auf_bench.api import derive as api
from auf_bench.benchmarks.loading import load_benchmark
from auf_bench.benchmarks.nhanes import files as nhanes_files
from auf_bench.benchmarks.nhanes.variables import COMPONENTS, RAW_COLUMNS, prepare
from auf_bench.cli.main import app
from auf_bench.errors import InputError


def ibm(number):
    """A number that is not negative as the eight bytes of IBM's hexadecimal floating point."""
    if math.isnan(number) or number == 0:
        return (b"\0" if number == 0 else b".") + bytes(7)
    power = math.floor(math.log(number, 16)) + 1
    power += number / 16**power >= 1
    return bytes([64 + power]) + int(number / 16**power * 2**56).to_bytes(7)


def xpt(frame):
    """A SAS transport file, version 5, of numeric columns."""

    def header(kind, digits="0" * 30):
        return f"HEADER RECORD*******{kind:8}HEADER RECORD!!!!!!!{digits}  ".encode()

    def padded(content):
        return content + b" " * (-len(content) % 80)

    when = "01JAN20:00:00:00"
    names = b"".join(
        struct.pack(">hhhh8s68xl52x", 1, 0, 8, i + 1, name.ljust(8).encode(), 8 * i)
        for i, name in enumerate(frame)
    )
    records = [
        header("LIBRARY"),
        f"{'SAS     SAS     SASLIB  9.4     X':64}{when}{when:80}".encode(),
        header("MEMBER", "000000000000000001600000000140"),
        header("DSCRPTR"),
        f"{'SAS     TABLE   SASDATA 9.4     X':64}{when}{when:80}".encode(),
        header("NAMESTR", f"000000{frame.shape[1]:04}" + "0" * 20),
        names,
        header("OBS"),
        b"".join(map(ibm, frame.to_numpy(dtype=float).ravel().tolist())),
    ]
    return b"".join(map(padded, records))


@pytest.fixture(scope="module")
def raw():
    """Invented people, of whom the first eight are no complete adult cases."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        rng.uniform(20, 120, (120, len(RAW_COLUMNS))).round(1), columns=RAW_COLUMNS
    )
    for column in ("RIAGENDR", "RIDRETH3", "DMDEDUC2", "MCQ300C"):
        frame[column] = rng.choice([1.0, 2.0], 120)
    frame["RIDEXPRG"], frame["BPXSY4"], frame["LBXGH"] = np.nan, np.nan, frame["LBXGH"].round() / 10
    codes = {"RIDAGEYR": 19, "RIDEXPRG": 1, "MCQ300C": 9, "DMDEDUC2": 7, "DR1TKCAL": 0}
    for row, (column, code) in enumerate((codes | {"PAD680": 9999, "LBXGLU": np.nan}).items()):
        frame.loc[row, column] = code
    frame.loc[7:8, ["BPXDI1", "BPXDI2", "BPXDI3", "BPXDI4"]] = [[0, 0, 0, 0], [0, 60, 70, np.nan]]
    frame.loc[8, ["INDFMPIR", "RIDRETH3"]] = [0, 7]
    return frame.round(1)


@pytest.fixture(scope="module")
def files(raw):
    """By address. Only DEMO lists everyone, and the others are in another order."""
    served = {}
    for index, (year, letter) in enumerate(nhanes_files.CYCLES.items()):
        people = raw.iloc[30 * index : 30 * index + 30].rename_axis("SEQN")
        for component, columns in COMPONENTS.items():
            part = people[columns].dropna(how="all")[:: 1 if component == "DEMO" else -1]
            served[f"/{year}/DataFiles/{component}_{letter}.xpt"] = xpt(part.reset_index())
    return served


@pytest.fixture(autouse=True)
def _row_counts(raw, monkeypatch):
    cycles = [raw.iloc[start : start + 30] for start in range(0, 120, 30)]
    rows = {
        component: [len(people[columns].dropna(how="all")) for people in cycles]
        for component, columns in COMPONENTS.items()
    }
    assert rows.keys() == nhanes_files.ROWS.keys()
    monkeypatch.setattr(nhanes_files, "ROWS", rows)


@pytest.fixture
def server(files, monkeypatch):
    """Serves `files` on loopback, after the `faults` listed for an address."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            httpd.requests.append(self.path)
            fault = (httpd.faults.get(self.path) or [None]).pop(0)
            content = b"<html>Page not found</html>" if fault == "page" else files[self.path]
            self.send_response(fault if isinstance(fault, int) else 200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content[:-80] if fault == "cut" else content)

        def log_message(self, *arguments):
            pass

    httpd = HTTPServer(("127.0.0.1", 0), Handler)
    httpd.requests, httpd.faults = [], {}
    httpd.url = f"http://127.0.0.1:{httpd.server_port}"
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(nhanes_files, "CDC_URL", httpd.url)
    monkeypatch.setattr(nhanes_files, "_PAUSES", (0, 0, 0))
    threading.Thread(target=httpd.serve_forever, args=(0.01,)).start()
    yield httpd
    httpd.shutdown()
    httpd.server_close()


@pytest.fixture
def folder(files, tmp_path):
    (folder := tmp_path / "xpt").mkdir()
    for address, content in files.items():
        (folder / address.rpartition("/")[2].upper()).write_bytes(content)
    return folder


def fetch(server, cache):
    return api.NhanesSource(url=server.url, cache=cache).read(lambda *_: None)


def test_codes_zeros_and_joins(raw, folder):
    cases = prepare(nhanes_files.read_folder(folder))
    pd.testing.assert_frame_equal(cases, prepare(raw))
    assert cases["BMI"].tolist() == raw["BMXBMI"][8:].tolist()
    assert cases.loc[0, ["DBP", "Income_Ratio", "Race"]].tolist() == [65, 0, "other"]
    with pytest.raises(InputError, match="RIAGENDR holds 0"):
        prepare(raw.assign(RIAGENDR=raw["RIAGENDR"] - 1))


def test_a_download_is_retried_cached_and_repaired(raw, server, tmp_path):
    server.faults["/2013/DataFiles/GLU_H.xpt"] = [503, "cut", "page"]
    pd.testing.assert_frame_equal(prepare(fetch(server, tmp_path)), prepare(raw))
    assert len(server.requests) == 43
    (tmp_path / "BMX_I.xpt").write_bytes(b"")
    pd.testing.assert_frame_equal(prepare(fetch(server, tmp_path)), prepare(raw))
    assert server.requests[43:] == ["/2015/DataFiles/BMX_I.xpt"]


@pytest.mark.parametrize(("faults", "reason"), [([404], "404"), (["page"] * 4, "not a whole SAS")])
def test_a_failed_download_keeps_only_finished_files(server, tmp_path, faults, reason):
    server.faults["/2011/DataFiles/MCQ_G.xpt"] = faults.copy()
    with pytest.raises(InputError, match=f"cannot download .*MCQ_G.xpt: .*{reason}"):
        fetch(server, tmp_path)
    assert len(server.requests) == 1 + len(faults)
    assert [path.name for path in tmp_path.iterdir()] == ["DEMO_G.xpt"]


def test_a_wrong_damaged_or_missing_file_is_named(folder):
    path = folder / "MCQ_G.XPT"
    content = path.read_bytes()
    path.write_bytes((folder / "HDL_G.XPT").read_bytes())
    with pytest.raises(InputError, match=r"MCQ_G.XPT: it lacks the column MCQ300C"):
        nhanes_files.read_folder(folder)
    for size in (*range(0, 1041, 80), len(content) - 3):
        path.write_bytes(content[:size])
        with pytest.raises(InputError, match=r"MCQ_G.XPT: it is not a whole SAS"):
            nhanes_files.read_folder(folder)
    for size in range(1120, len(content), 80):  # each of these ends with a whole row
        path.write_bytes(content[:size])
        with pytest.raises(InputError, match=rf"cut short, with {(size - 1040) // 16} of CDC's 30"):
            nhanes_files.read_folder(folder)
    path.unlink()
    with pytest.raises(InputError, match=r"lacks MCQ_G.xpt"):
        nhanes_files.read_folder(folder)


@pytest.mark.usefixtures("quick")
def test_the_command_builds_one_benchmark_from_any_source(
    raw, server, folder, tmp_path, monkeypatch
):
    monkeypatch.setattr(api, "_NHANES_SETTINGS", api.DeriveSettings("trees", 1))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    raw.to_csv(tmp_path / "raw.csv", index=False)
    out, digests = str(tmp_path / "mine.yaml"), set()
    for source in (["--url", server.url], ["--xpt", folder], ["--data", tmp_path / "raw.csv"]):
        result = CliRunner().invoke(app, ["nhanes", "--out", out, "--force", *map(str, source)])
        assert "Fitted to 112 complete rows" in result.stdout, result.exception
        digests.add(load_benchmark(out).digest)
    assert len(digests) == 1
    assert (tmp_path / "auf-bench" / "nhanes" / "GLU_J.xpt").is_file()
    assert (tmp_path / "mine.aggregates.json").is_file()
