import hashlib
import shutil

import pytest

from kibinet.datasets.download import Download, fetch, pictures_digest
from kibinet.errors import KibinetError
from tests.support.datasets.shapes import write_tree
from tests.support.site import serve


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The address of a loopback server with set.zip, packed from `tmp_path / "set"`."""
    write_tree(tmp_path / "set/top", ["data/0/a.png", "data/1/b.png", "logo.png"])
    shutil.make_archive(tmp_path / "set", "zip", tmp_path / "set")
    with serve(tmp_path, monkeypatch) as address:
        yield address


def test_a_file_is_fetched_once_with_progress(site, tmp_path, capsys):
    content = (tmp_path / "set.zip").read_bytes()
    download = Download("a.zip", site + "set.zip", "md5:" + hashlib.md5(content).hexdigest())
    assert fetch(download).read_bytes() == content
    assert "100%" in capsys.readouterr().err
    (tmp_path / "set.zip").unlink()
    assert fetch(download) == tmp_path / "cache/a.zip"


def test_a_content_digest_covers_the_named_folder_however_it_is_packed(site, tmp_path):
    digest = pictures_digest(tmp_path / "set/top/data")
    assert fetch(Download("a.zip", site + "set.zip", digest, "data")).is_file()


def test_a_content_digest_notices_a_picture_under_another_label(site, tmp_path):
    data = tmp_path / "set/top/data"
    before = pictures_digest(data)
    (data / "0/a.png").rename(data / "1/a.png")
    assert pictures_digest(data) != before


@pytest.mark.parametrize(
    ("name", "checksum", "message"),
    [
        ("set.zip", "md5:" + "0" * 32, "failed its integrity check"),
        ("set.zip", "pictures:" + "0" * 64, "failed its integrity check"),
        ("set/top/logo.png", "pictures:" + "0" * 64, "failed its integrity check"),
        ("absent.zip", "md5:" + "0" * 32, "Cannot download .*404"),
    ],
)
def test_a_failed_download_leaves_nothing_in_the_cache(site, tmp_path, name, checksum, message):
    with pytest.raises(KibinetError, match=f"{message}.*--data"):
        fetch(Download("a.zip", site + name, checksum))
    assert not list((tmp_path / "cache").iterdir())
