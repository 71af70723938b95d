"""Files that could be misread in silence are read exactly, or refused."""

import base64
import json
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pyarrow.parquet.encryption as encryption
import pytest
from test_load_parquet import NAME, parquet

import lakana
from harness.loading import TABLE, load, read_back, refusal
from harness.served import Served

CONFLICT = 7


@pytest.mark.parametrize(
    "content",
    [
        "7,Ann,2024-01-05,12.5,15A\n8,Bob,2024-01-06,13.5,16\n9,Cy,2024-01-07,14.5,17\n",
        "unknown,Ann,12.5\n8,Bob,13.5\n9,Cy,14.5\n",
        "7,Ann\nA8,Bob\nB9,Cy\n",
        "Ann,15A\nBob,16\nCy,17\n",
        "Ann,<5\nBob,16\nCy,17\n",
        "Ann,,x\nBob,16,y\nCy,17,z\n",
        "Ann,NA\nBob,16\nCy,17\n",
        "NA,Ann\n16,Bob\n17,Cy\n",
        "Ann,-,15A\nBob,1,16\nCy,2,17\n",
        "Ann,2000\nBob,1500\nCy,2500\n",
        "ORD-9,Ann\nORD-10,Bob\nORD-11,Cy\n",
        "Ann,ann@example.com\nBob,bob@example.org\nCy,cy@example.com\n",
    ],
)
def test_a_first_row_of_data_is_not_taken_for_names(project, content):
    assert "`--header-rows 0`" in refusal(project, content)
    assert len(load(project, content, "--header-rows", "0").columns["column1"]) == 3


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        ("country,2020,2025\nNorway,5,6\n", []),
        ("id,2024\n1,2000\n2,7\n", []),
        ("id,1,2\n7,8,9\n", ["--columns", "id:int"]),
    ],
)
def test_numbers_may_still_be_names(project, content, flags):
    assert list(load(project, content, *flags).types) == content.split("\n")[0].split(",")


@pytest.mark.parametrize(
    "header",
    [
        ",q1,q2",
        "name,q1,2024_total",
        "name,2024_total,2025F",
        "name,AB,2B",
        "name,1d,7d",
        "name,NA,EU",
    ],
)
def test_ordinary_headers_need_no_option(project, header):
    loaded = load(project, f"{header}\nAnn,1,2\nBob,3,4\n")
    assert list(loaded.types) == [name or "column1" for name in header.split(",")]


def test_the_empty_name_of_an_index_from_pandas_needs_no_option(project):
    loaded = load(project, ",name\n0,Ann\n1,Bob\n")
    assert loaded.columns == {"column1": [0, 1], "name": ["Ann", "Bob"]}


@pytest.mark.parametrize(("encoding", "line"), [("cp1250", 3), ("utf-16le", 1), ("utf-16be", 1)])
def test_an_encoding_is_never_guessed(project, encoding, line):
    content = "city\nOslo\nŁódź\n".encode(encoding)
    message = refusal(project, content)
    assert f"data.csv:{line}:" in message and "`--encoding NAME`" in message
    assert load(project, content, "--encoding", encoding).columns == {"city": ["Oslo", "Łódź"]}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_byte_order_mark_outranks_the_option(project, encoding):
    loaded = load(project, "city\nŁódź\n".encode(encoding), "--encoding", "cp1250")
    assert loaded.columns == {"city": ["Łódź"]}


def test_a_project_file_that_breaks_its_byte_order_mark_is_refused_at_that_line(project):
    project.write("assets/raw/t.sql", "SELECT\n'a' AS s\n".encode("utf-16") + b"\x00\xdc")
    assert "assets/raw/t.sql:3: the file starts as UTF-16LE" in project.lakana("run", code=1).err


def test_codes_with_an_e_stay_text(project):
    loaded = load(project, "code,signed,mixed,flag\n12E3,1e+20,1e3,t\n32E0134,1e3,0.5,f\n")
    assert loaded.columns == {
        "code": ["12E3", "32E0134"],
        "signed": [1e20, 1000.0],
        "mixed": [1000.0, 0.5],
        "flag": ["t", "f"],
    }
    assert "`--columns code:double`" in loaded.said and "`--columns flag:boolean`" in loaded.said


def test_a_code_is_appended_to_whole_numbers_only_if_it_is_declared_one(project):
    load(project, "n\n1\n")
    assert "would become 12000" in refusal(project, "n\n12E3\n", "--mode", "append")
    load(project, '{"n": 1e3}', "--mode", "append", name="data.json")
    loaded = load(project, "n\n12E3\n", "--mode", "append", "--columns", "n:long")
    assert sorted(loaded.columns["n"]) == [1, 1000, 12000]


@pytest.mark.parametrize("where", ["embedded", "server"])
def test_a_file_that_is_open_for_writing_is_refused(project, where):
    if where == "server":
        Served(project)
    load(project, "n\n1\n")
    replace = ["load", "data.csv", TABLE, "--mode", "replace"]
    with open(project.path / "data.csv", "w") as writer:
        print("n\n123", end="", file=writer, flush=True)
        message = project.lakana(*replace, code=CONFLICT).err
        assert "data.csv: the file is still being written" in message
        assert read_back(project).columns == {"n": [1]}
        writer.write("456\n")
    project.lakana(*replace)
    assert read_back(project).columns == {"n": [123456]}


@pytest.mark.parametrize("where", ["embedded", "server"])
def test_a_seed_that_is_open_for_writing_is_refused(project, where):
    if where == "server":
        Served(project)
    project.write("seeds/ref/s.csv", "n\n1\n")
    project.lakana("run")
    with open(project.path / "seeds/ref/s.csv", "w") as writer:
        print("n\n123", end="", file=writer, flush=True)
        for command in ("deploy", "run"):
            message = project.lakana(command, code=1).err
            assert "seeds/ref/s.csv: the file is still being written" in message
        assert project.rows("FROM ref.s") == [(1,)]
        writer.write("456\n")
    project.lakana("run")
    assert project.rows("FROM ref.s") == [(123456,)]


def test_the_python_client_refuses_it_too(project):
    server = Served(project)
    with lakana.Client(server.url, token=server.token) as client:
        with open(project.path / "data.csv", "w") as writer:
            print("n\n123", end="", file=writer, flush=True)
            with pytest.raises(lakana.errors.ConflictError, match="still being written"):
                client.tables.append(TABLE, writer.name)
        assert client.tables.append(TABLE, writer.name)["rows"] == 1


def test_nested_parquet_values_become_real_json(project):
    texts = pa.map_(pa.string(), pa.string())
    amount = Decimal("12345678901234567890.12")
    columns = {
        "m": pa.array([[("a", 'x, "y"'), ("b", None)], None], texts),
        "s": pa.array([{"m": [("a", "x")]}, None], pa.struct([("m", texts)])),
        "l": pa.array([[{"n": amount}], []]),
    }
    types = "m:json,s:struct<m: string>,l:string"
    loaded = load(project, parquet(columns), "--columns", types, name=NAME).columns
    assert json.loads(loaded["m"][0]) == {"a": 'x, "y"', "b": None} and loaded["m"][1] is None
    assert loaded["s"] == [{"m": '{"a":"x"}'}, None]
    assert [json.loads(text, parse_float=Decimal) for text in loaded["l"]] == [[{"n": amount}], []]


def test_int96_nanoseconds_load_as_text(project):
    nanoseconds = pa.timestamp("ns")
    fine, text = 1_704_164_645_123_456_700, "2024-01-02 03:04:05.1234567"
    columns = {
        "t": pa.array([fine, None], nanoseconds),
        "l": pa.array([[{"t": fine}], None], pa.list_(pa.struct([("t", nanoseconds)]))),
        "m": pa.array([[("k", fine)], None], pa.map_(pa.string(), nanoseconds)),
        "whole": pa.array([fine - 700, None], nanoseconds),
    }
    content = parquet(columns, use_deprecated_int96_timestamps=True)
    assert "`--columns l:string`" in refusal(project, content, name=NAME)
    types = "l:list<struct<t: string>>,m:json,t:"
    assert text in refusal(project, content, "--columns", types + "timestamp", name=NAME)
    loaded = load(project, content, "--columns", types + "string", name=NAME)
    assert loaded.columns["t"] == [text, None]
    assert project.rows(f"SELECT l[1].t, l IS NULL FROM {TABLE}") == [(text, False), (None, True)]
    assert json.loads(loaded.columns["m"][0]) == {"k": text}
    assert str(loaded.columns["whole"][0]) == text[:-1] and loaded.columns["whole"][1] is None


class PlainKeys(encryption.KmsClient):
    def wrap_key(self, key_bytes, master_key_identifier):
        return base64.b64encode(key_bytes)


@pytest.mark.parametrize("plaintext_footer", [False, True])
def test_an_encrypted_parquet_file_is_called_that(project, plaintext_footer):
    properties = encryption.CryptoFactory(lambda _: PlainKeys()).file_encryption_properties(
        encryption.KmsConnectionConfig(),
        encryption.EncryptionConfiguration(
            footer_key="f", column_keys={"c": ["n"]}, plaintext_footer=plaintext_footer
        ),
    )
    pq.write_table(pa.table({"n": [1]}), project.path / NAME, encryption_properties=properties)
    said = f"{NAME}: the Parquet file is encrypted"
    assert said in project.lakana("load", NAME, TABLE, code=8).err
    project.write("sources/raw/t.yaml", f"path: {NAME}\n")
    assert said in project.lakana("run", code=1).err


FIGURES = "k,n,v\na,1,2\nb,3,4\n"


def test_a_total_above_footnotes(project):
    content = FIGURES + "Total,4,6\n,,\nSource: ERP,,\n"
    message = refusal(project, content)
    assert "data.csv:4: this row looks like a total" in message
    assert "--footer-rows 2" in message
    assert "--footer-rows 3" in refusal(project, content + "Printed:,2024-01-01,\n")
    assert "--footer-rows 2" in load(project, content, "--footer-rows", "1").said
    loaded = load(project, content, "--footer-rows", "2", "--mode", "replace")
    assert loaded.columns["n"] == [1, 3]
    assert "total" not in loaded.said


@pytest.mark.parametrize(
    "content, is_noted",
    [
        (FIGURES + ",4,6\n", True),
        ("k;n\na;0,1\nb;0,2\n;0,3\n", True),
        (FIGURES + ",4,7\n", False),
        (FIGURES + "c,4,6\n", False),
    ],
)
def test_an_unlabelled_total_gets_a_note(project, content, is_noted):
    loaded = load(project, content)
    assert len(loaded.columns["k"]) == 3
    assert ("line 4 is loaded as a row, but looks like a total" in loaded.said) == is_noted


@pytest.mark.parametrize(
    "title",
    [
        "Customer:,Acme,\nRegion:,EU,\n,,\n",
        "Customer:,Acme,\n",
        "Sales,,\nAs of,2024-01-01,\n,,\n",
        "Sales,,\n,,\nCustomer,Acme,\n,,\n",
    ],
)
def test_labels_and_values_above_the_header(project, title):
    assert load(project, title + FIGURES).columns == {"k": ["a", "b"], "n": [1, 3], "v": [2, 4]}


def test_a_doubtful_header_names_the_way_out(project):
    assert "--skip-lines 1" in refusal(project, "As of,2024-01-01,\n" + FIGURES)
    content = "name,,\na,b,c\nd,e,f\n"
    assert "if the header is line 1, pass `--skip-lines 0`" in load(project, content).said
    loaded = load(project, content, "--skip-lines", "0", "--mode", "replace")
    assert loaded.columns["name"] == ["a", "d"]


@pytest.mark.parametrize("cut", ['{"a":', '{"a":2', '{"a":2,', '{"a":[1,', '{"a":{"b"'])
@pytest.mark.parametrize("later", [1, 3])
def test_a_json_line_that_is_cut_off(project, cut, later):
    content = f'{{"a":1}}\n{cut}\n' + '{"a":3}\n' * later
    assert "data.jsonl:2: the JSON is cut short" in refusal(project, content, name="data.jsonl")


def test_a_json_error_names_where_its_object_begins(project):
    message = refusal(project, '[\n {\n  "a": 1\n  "b": 2\n }\n]', name="data.json")
    assert "data.json:4: this is not JSON: expected `,` or `}`" in message
    assert "in the object that begins on line 2" in message
