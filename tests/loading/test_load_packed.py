"""Files in zstd and zip, and files whose encoding isn't the one that was given."""

import gzip
import io
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from zstandard import ZstdCompressionParameters, ZstdCompressor, get_frame_parameters
from zstandard import compress as zstd

from harness.loading import load, refusal

CSV = b"n\n1\n2\n"


def zipped(files, method=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def parquet():
    out = io.BytesIO()
    pq.write_table(pa.table({"n": [1, 2]}), out)
    return out.getvalue()


SAME = {
    "a.csv.zst": zstd(CSV),
    "frames.zst": zstd(CSV[:3]) + zstd(CSV[3:]),
    "a.jsonl.ZSTD": zstd(b'// Two\n{"n": 1}\n{"n": 2}\n'),
    "a.parquet.zst": zstd(parquet()),
    "a.zip": zipped({"a.csv": CSV}),
    "stored.zip": zipped({"a.json": '// Two\n[{"n": 1}, {"n": 2}]'}, zipfile.ZIP_STORED),
    "parquet.zip": zipped({"../a.parquet": parquet()}),
    "mac.zip": zipped({"d/": "", "d/a.csv": CSV, "__MACOSX/d/._a.csv": "x", "README.txt": "x"}),
}


@pytest.mark.parametrize("name", SAME)
def test_ways_to_pack_one_table(project, name):
    assert load(project, SAME[name], name=name).columns == {"n": [1, 2]}


def understated(archive):
    """Says that the last file unpacks to one byte."""
    at = archive.rindex(b"PK\x01\x02") + 24
    return archive[:at] + (1).to_bytes(4, "little") + archive[at + 4 :]


REFUSED = {
    "holds 2 files: `a.csv`, `b.csv`": lambda: zipped({"a.csv": CSV, "b.csv": CSV}),
    "holds no data file": lambda: zipped({}),
    "archive is damaged or cut short": lambda: zipped({"a.csv": CSV})[:-30],
    "is damaged": lambda: zipped({"a": CSV}, zipfile.ZIP_STORED).replace(b"1\n2", b"1\n3"),
    "damaged or": lambda: understated(zipped({"a.csv": CSV * 1000})),
    "zstd data is cut short": lambda: zstd(CSV)[:-2],
    "zstd data is damaged": lambda: zstd(CSV) + b"more text",
    "unpacks to over 200 times": lambda: zstd(bytes(8 << 20)) * 1000,
    "compressed twice": lambda: zipped({"a.csv.gz": gzip.compress(CSV)}),
    "data.csv:3: ": lambda: zipped({"a.csv": "a,b\n1,2\n3,4,5\n6,7\n"}),
}


@pytest.mark.parametrize("words", REFUSED)
def test_refusals(project, words):
    assert words in refusal(project, REFUSED[words]())


def test_a_source_follows_a_file_into_zstd(project):
    project.write("sources/raw/t.yaml", "path: drops/*\nmaterialize: incremental\n")
    plain = project.write("drops/a.csv", CSV)
    project.write("drops/b.zip", zipped({"b.csv": "n\n3\n"}))
    project.lakana("run")
    plain.unlink()
    project.write("drops/a.csv.zst", zstd(CSV))
    project.lakana("run")
    assert project.rows("SELECT n, _file FROM raw.t ORDER BY n") == [
        (1, "drops/a.csv.zst"),
        (2, "drops/a.csv.zst"),
        (3, "drops/b.zip"),
    ]


@pytest.mark.parametrize("encoding", ["windows-1252", "latin1", "cp850", "shift_jis", "gbk"])
def test_an_encoding_is_refused_for_utf8(project, encoding):
    message = refusal(project, "name\nBob\nZoë\n", "--encoding", encoding)
    assert f"data.csv:3: the file seems to be UTF-8, not {encoding}: `Zoë`" in message
    assert load(project, "name\nBob\n", "--encoding", encoding).columns == {"name": ["Bob"]}


@pytest.mark.parametrize("encoding", ["utf-16le", "ibm037"])
def test_an_encoding_that_would_garble_ascii(project, encoding):
    assert "seems to be UTF-8" in refusal(project, "name\nAl\n", "--encoding", encoding)
    content = "name\nAl\n".encode(encoding)
    assert load(project, content, "--encoding", encoding).columns == {"name": ["Al"]}


def test_a_file_with_both_encodings(project):
    utf8, other = "Zoë\n".encode(), "Zoë\n".encode("cp1252")
    flags = ("--encoding", "cp1252")
    assert "correct the lines" in refusal(project, b"name\n" + utf8 * 2 + other, *flags)
    said = load(project, b"name\n" + other * 2 + utf8, *flags).said
    assert "1 line may be UTF-8, unlike the rest: `Zoë` (line 4) is read as `ZoÃ«`" in said


def test_a_source_refuses_a_utf8_file_among_others(project):
    project.write("sources/raw/t.yaml", "path: drops/*\nencoding: windows-1252\n")
    project.write("drops/a.csv", "name\nZoë\n".encode("cp1252"))
    project.write("drops/b.csv", "name\nZoë\n".encode("utf-8-sig"))
    project.lakana("run")
    project.write("drops/c.csv", "name\nZoë\n")
    assert "drops/c.csv:2: the file seems to be UTF-8" in project.lakana("run", code=1).err
    assert project.rows("SELECT name FROM raw.t") == [("Zoë",), ("Zoë",)]


def test_zstd_with_the_longest_window(project):
    parameters = ZstdCompressionParameters(window_log=31, hash_log=10, chain_log=10)
    stream = ZstdCompressor(compression_params=parameters).compressobj()
    content = stream.compress(CSV) + stream.flush()
    assert get_frame_parameters(content).window_size == 2**31
    assert load(project, content, name="data.csv.zst").columns == {"n": [1, 2]}


@pytest.mark.parametrize(
    "label, written_as, text",
    [
        ("Shift_JIS", "cp932", "C:\\x~表①"),
        ("latin1", "cp1252", "€ “é”"),
        ("ISO-8859-1", "cp1252", "€ “é”"),
        ("iso-8859-9", "cp1254", "€ ğ"),
        ("latin1", "latin1", "é \x81"),
    ],
)
def test_labels_mean_what_they_do_in_browsers(project, label, written_as, text):
    loaded = load(project, f"t\n{text}\n".encode(written_as), "--encoding", label)
    assert loaded.columns == {"t": [text]}
    assert ("read strictly" in loaded.said) == (written_as == "latin1")
