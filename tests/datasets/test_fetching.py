"""The real download code against a loopback server, with invented files in the real layouts."""

import hashlib
import io
import tarfile
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from recaudit.config.data import EXTRACTED, RAW
from recaudit.datasets.built_in import ARCHIVES
from recaudit.errors import InputError
from recaudit.workflow.steps import fetch

MEMBERS = {
    "ml-1m": {
        "ml-1m/ratings.dat": "1::10::5::978300760\n1::11::3::978300761\n2::10::4::978300762\n",
        "ml-1m/users.dat": "1::F::1::10::48067\n2::M::56::16::02460\n",
        "ml-1m/movies.dat": "10::A Film::Drama|War\n",
    },
    "lastfm-360k": {
        "lastfm-dataset-360K/usersha1-artmbid-artname-plays.tsv": (
            'aa\t\t"weird al" yankovic\t12\naa\tm-1\tbj\rörk\t3\r\nbroken\t1\nbb\tm-1\tbjörk\t9\n'
        ),
        "lastfm-dataset-360K/usersha1-profile.tsv": (
            "aa\tf\t22\tGermany\tFeb 1, 2007\nbb\t\t-1337\tCanada\tDec 4, 2007\n"
        ),
        "../outside.txt": "not needed",
    },
    "book-crossing": {
        "Ratings.csv": "User-ID,ISBN,Book-Rating\n1,034545104X,0\n1,034545104x,5\n2,0155,0\n",
        "Users.csv": 'User-ID,Location,Age\n1,"nyc, usa",18.0\n2,"porto, portugal",\n',
        "Books.csv": "not needed",
    },
}


def packed(name, members):
    buffer = io.BytesIO()
    if ARCHIVES[name].file.endswith(".zip"):
        with zipfile.ZipFile(buffer, "w") as archive:
            for member, text in members.items():
                archive.writestr(member, text)
    else:
        with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
            for member, text in members.items():
                info = tarfile.TarInfo(member)
                info.size = len(text.encode())
                archive.addfile(info, io.BytesIO(text.encode()))
    return buffer.getvalue()


class Publisher(BaseHTTPRequestHandler):
    def do_GET(self):
        status, body, missing = self.server.replies.pop(0)
        self.server.agents.append(self.headers["User-Agent"])
        self.send_response(status)
        if status == 429:
            self.send_header("Retry-After", "120")
        self.send_header("Content-Length", str(len(body) + missing))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(write, monkeypatch):
    """Every archive's address and checksums point here, so no test can reach a publisher."""
    server = HTTPServer(("127.0.0.1", 0), Publisher)
    server.replies, server.archives, server.agents, server.pauses = [], {}, [], []
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("recaudit.datasets.downloads.time.sleep", server.pauses.append)
    for name, members in MEMBERS.items():
        real = ARCHIVES[name]
        server.archives[name] = packed(name, members)
        checksums = {}
        for file, checksum in real.checksums.items():
            algorithm = checksum.partition(":")[0]
            content = server.archives[name] if file == real.file else members[file].encode()
            checksums[file] = f"{algorithm}:{hashlib.new(algorithm, content).hexdigest()}"
        url = f"http://127.0.0.1:{server.server_port}/{name}"
        monkeypatch.setitem(ARCHIVES, name, replace(real, url=url, checksums=checksums))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def run(name):
    out = EXTRACTED / name
    fetch.run(
        archive=ARCHIVES[name],
        folder=RAW / name,
        interactions=out / "interactions.txt",
        users=out / "users.txt",
        item_file=out / "items.txt",
    )


def files():
    return sorted(path.name for path in Path().rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("name", "dataset", "items", "ages"),
    [
        ("ml-1m", "ml-1m", ["10", "11", "10"], ["<18", "56+"]),
        ("lastfm-360k", "lastfm-100k", ['"weird al" yankovic', "m-1", "m-1"], ["20-39", "unknown"]),
        ("book-crossing", "book-100k", ["034545104X", "034545104x", "0155"], ["<20", "unknown"]),
    ],
)
def test_each_archive_is_fetched_and_read(server, prepared, capsys, name, dataset, items, ages):
    server.replies = [(200, server.archives[name], 0)]
    run(name)
    assert "100%" in capsys.readouterr().err
    assert files() == sorted([ARCHIVES[name].file, "interactions.txt", "items.txt", "users.txt"])
    out = prepared(name=dataset)
    assert out.interactions["item_id"].to_list() == items
    assert list(out.group_of("age").values()) == ages
    assert (("filtered", "malformed line") in out.counts()) == (name == "lastfm-360k")


def test_a_refused_or_cut_download_is_retried(server):
    whole = server.archives["ml-1m"]
    server.replies = [(503, b"", 0), (429, b"", 0), (200, whole[:50], 10), (200, whole, 0)]
    run("ml-1m")
    assert (RAW / "ml-1m/ml-1m.zip").read_bytes() == whole
    assert server.pauses == [5, 120, 60]
    assert all(agent.startswith("recaudit") for agent in server.agents)


@pytest.mark.parametrize(
    ("name", "body", "cause"),
    [
        ("ml-1m", b"other", "checksum is not the published one"),
        ("book-crossing", b"<html>Sign in</html>", "not a zip file"),
        ("book-crossing", {**MEMBERS["book-crossing"], "Users.csv": "x"}, "checksum of Users.csv"),
        ("book-crossing", {"Books.csv": "x"}, "holds no Ratings.csv"),
    ],
)
def test_a_wrong_download_leaves_no_file(server, name, body, cause):
    server.replies = [(200, body if isinstance(body, bytes) else packed(name, body), 0)] * 4
    with pytest.raises(InputError, match=cause):
        run(name)
    assert files() == []


def test_a_failed_download_says_which_file_to_put_where(server, write):
    server.replies = [(404, b"", 0)] * 3
    with pytest.raises(InputError, match=r"as \S+/data/raw/ml-1m/ml-1m.zip, or put ratings.dat"):
        run("ml-1m")
    write("data/raw/ml-1m/ml-1m.zip", server.archives["ml-1m"])
    run("ml-1m")
    assert (EXTRACTED / "ml-1m/users.txt").read_text() == MEMBERS["ml-1m"]["ml-1m/users.dat"]


def test_a_wrong_archive_put_in_by_hand_is_refused_and_kept(write):
    path = Path(write("data/raw/ml-1m/ml-1m.zip", "mine"))
    with pytest.raises(InputError, match=r"sha256 checksum of ml-1m\.zip"):
        run("ml-1m")
    assert path.read_text() == "mine"


def test_the_original_book_files_put_in_by_hand_are_used(write, prepared):
    ratings = (
        '"User-ID";"ISBN";"Book-Rating"\r\n"1";"01\\"";"0"\r\n"1";"02";"5"\r\n"2";"02";"0"\r\n'
    )
    users = '"User-ID";"Location";"Age"\r\n"1";"köln \\"x\\";\n";"18"\r\n"2";"nyc";NULL\r\n'
    write("data/raw/book-crossing/BX-Book-Ratings.csv", ratings)
    write("data/raw/book-crossing/BX-Users.csv", users.encode("latin-1"))
    out = prepared(name="book-crossing")
    assert out.interactions["item_id"].to_list() == ['01"', "02", "02"]
    assert out.group_of("age") == {"1": "<20", "2": "unknown"}


def test_movielens_100k_comes_offline_with_its_published_counts(prepared):
    run("ml-100k")
    out = prepared(name="ml-100k")
    sizes = {(g, name): n for g, name, n in out.groups.group_by("grouping", "group").len().rows()}
    assert [sizes["age", age] for age in ("<20", "20-39", "40-59", "60+")] == [77, 573, 262, 31]
    assert (sizes["gender", "M"], sizes["gender", "F"]) == (670, 273)
    assert (out.split.height, out.split.filter(part="train").height) == (100_000, 80_808)
