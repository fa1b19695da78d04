"""Downloads, from a server that the tests start on loopback."""

import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from probing.corpus import download
from probing.corpus.download import fetch_release, licence
from probing.corpus.sources import open_treebank
from probing.errors import InputError
from probing.request import Source
from tests.corpus.samples import GOOD, distinct

NAME = "UD_Toy-Small"


def release(files, links=()):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, target in links:
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, target
            archive.addfile(link)
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(self.server.body)))
        self.end_headers()
        self.wfile.write(self.server.body[: self.server.cut])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths, server.status, server.cut = [], 200, None
        server.body = release({"top/toy-ud-test.conllu": distinct(50)})
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(download, "URL", f"http://127.0.0.1:{server.server_port}/{{name}}/r{{version}}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_release_is_fetched_once_and_its_parts_are_joined(server, tmp_path):
    server.body = release(
        {
            "top/toy-ud-train-b.conllu": distinct(2, "b"),
            "top/toy-ud-train-a.conllu": distinct(1, "a"),
            "top/toy-ud-dev.conllu": GOOD,
            "top/not-to-release/toy-ud-train-c.conllu": GOOD,
            "top/README.md": "# Summary\n\nLicense: CC BY-NC-SA 3.0\n",
        }
    )
    for _ in range(2):
        treebank = open_treebank(Source(f"{NAME}@2.9"), tmp_path)
    assert server.paths == [f"/{NAME}/r2.9"]
    assert [sentence.forms[0] for sentence in treebank.train.sentences] == ["a0-1", "b0-1", "b1-1"]
    assert (treebank.name, len(treebank.dev.sentences)) == (NAME, 1)
    assert licence(treebank.folder) == "CC BY-NC-SA 3.0"


@pytest.mark.parametrize("cut", [0, 100, -4])
def test_a_cut_download_leaves_nothing_and_can_be_repeated(server, tmp_path, cut):
    server.cut = cut
    with pytest.raises(InputError, match="cut short"):
        fetch_release(NAME, "2.9", tmp_path)
    assert list(tmp_path.iterdir()) == []
    server.cut = None
    assert (fetch_release(NAME, "2.9", tmp_path) / "toy-ud-test.conllu").read_text() == distinct(50)


@pytest.mark.parametrize(("status", "cause"), [(404, "was not found"), (503, "HTTP 503")])
def test_a_servers_refusal_is_one_plain_sentence(server, tmp_path, status, cause):
    server.status, server.body = status, b""
    with pytest.raises(InputError, match=f"{NAME}@2.9.*{cause}"):
        fetch_release(NAME, "2.9", tmp_path)


def test_a_server_that_does_not_answer_is_given_up(server, tmp_path, monkeypatch):
    server.shutdown()
    monkeypatch.setattr(download, "TIMEOUT", 0.05)
    with pytest.raises(InputError, match="Check the network"):
        fetch_release(NAME, "2.9", tmp_path)


def test_nothing_is_written_outside_the_releases_folder(server, tmp_path):
    outside = tmp_path / "outside.conllu"
    names = [
        "top/toy-ud-test.conllu",
        "../../../outside.conllu",
        "top/../../../../outside.conllu",
        str(outside),
    ]
    server.body = release(dict.fromkeys(names, GOOD), links=[(names[0], str(outside))])
    folder = fetch_release(NAME, "2.9", tmp_path / "downloads")
    assert [path for path in tmp_path.rglob("*") if not path.is_dir()] == [folder / "toy-ud-test.conllu"]


@pytest.mark.parametrize(("name", "version"), [("UD_../x", "2.9"), (NAME, "../2.9"), ("Toy", "2.9")])
def test_a_name_that_is_no_release_is_refused_before_any_request(server, tmp_path, name, version):
    with pytest.raises(InputError, match="Write it like"):
        fetch_release(name, version, tmp_path)
    assert server.paths == []


@pytest.mark.parametrize("limit", ["MAX_DOWNLOAD_BYTES", "MAX_UNPACKED_BYTES"])
def test_a_release_that_is_too_large_is_refused(server, tmp_path, monkeypatch, limit):
    monkeypatch.setattr(download, limit, 100)
    with pytest.raises(InputError, match="over the limit"):
        fetch_release(NAME, "2.9", tmp_path)


def test_a_release_without_treebank_files_is_refused(server, tmp_path):
    server.body = release({"top/README.md": "Soon."})
    with pytest.raises(InputError, match="no CoNLL-U files"):
        fetch_release(NAME, "2.9", tmp_path)


@pytest.mark.parametrize(
    ("text", "short"),
    [
        ("See http://creativecommons.org/licenses/by-sa/4.0/legalcode", "CC BY-SA 4.0"),
        ("GNU General\nPublic License\n\nPreamble", "GNU General Public License"),
        (None, "no licence stated"),
    ],
)
def test_without_a_readme_the_licence_comes_from_its_file(tmp_path, text, short):
    if text:
        (tmp_path / "LICENSE.txt").write_text(text)
    assert licence(tmp_path) == short
