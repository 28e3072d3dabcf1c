import shutil
import tarfile
import zipfile

import pytest

from kibinet.datasets import sources
from kibinet.datasets.sources import list_files
from kibinet.errors import KibinetError
from tests.support.datasets.shapes import write_tree

NAMES = ["b/10.png", "b/2.PNG", "Ärger/1.png", "b/._2.png", ".git/x.png", "__MACOSX/b/2.png"]


@pytest.fixture
def folder(tmp_path):
    return write_tree(tmp_path / "set", NAMES)


def test_files_come_in_natural_order_without_hidden_ones(folder):
    assert [str(file.path) for file in list_files(folder)] == ["b/2.PNG", "b/10.png", "Ärger/1.png"]


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
def test_an_archive_reads_as_its_folder(folder, kind):
    archive = folder.parent / shutil.make_archive(folder, kind, folder)
    contents = [
        [(file.path, file.read()) for file in list_files(source)] for source in (folder, archive)
    ]
    assert contents[0] == contents[1]


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_a_truncated_archive_is_named(folder, kind):
    archive = folder.parent / shutil.make_archive(folder, kind, folder)
    archive.write_bytes(archive.read_bytes()[:700])
    with pytest.raises(KibinetError, match=f"{archive.name}: not a whole archive"):
        list_files(archive)


def test_a_huge_member_is_refused_unread(folder, monkeypatch):
    monkeypatch.setattr(sources, "MAX_MEMBER_BYTES", 10)
    with pytest.raises(KibinetError, match="Unpack the archive"):
        list_files(folder.parent / shutil.make_archive(folder, "zip", folder))


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_of_zeros_is_refused(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "ALWAYS_ALLOWED", 1 << 20)
    (tmp_path / "set").mkdir()
    for name in "abc":
        (tmp_path / "set" / name).write_bytes(bytes(1 << 19))
    with pytest.raises(KibinetError, match="more than 100 times its size"):
        list_files(tmp_path / shutil.make_archive(tmp_path / "set", kind, tmp_path / "set"))


@pytest.mark.parametrize(("stored", "name"), [("é".encode(), "Café"), (b"\x82s", "Cafés")])
def test_a_zip_s_names_need_no_flag(stored, name, tmp_path):
    path = tmp_path / "set.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("Caf##/1.png", "x")
    path.write_bytes(path.read_bytes().replace(b"Caf##", b"Caf" + stored))
    assert [(file.folder, file.read()) for file in list_files(path)] == [(name, b"x")]


def test_a_tar_s_names_may_be_latin_1(tmp_path):
    with tarfile.open(
        tmp_path / "set.tar", "w", format=tarfile.GNU_FORMAT, encoding="latin-1"
    ) as tar:
        tar.addfile(tarfile.TarInfo("Café/1.png"))
    assert [file.folder for file in list_files(tmp_path / "set.tar")] == ["Café"]


def test_links_are_followed_but_not_in_circles(folder, tmp_path):
    write_tree(tmp_path / "elsewhere", ["3.png"])
    (folder / "c").symlink_to(tmp_path / "elsewhere")
    (folder / "b/up").symlink_to(folder)
    (tmp_path / "elsewhere/back").symlink_to(folder / "b")
    (folder / "b/across").symlink_to(tmp_path / "elsewhere")
    names = [str(file.path) for file in list_files(folder)]
    assert "c/3.png" in names
    assert max(name.count("/") for name in names) == 2


def test_a_missing_path_is_named(tmp_path):
    with pytest.raises(KibinetError, match="nowhere: no such file or folder"):
        list_files(tmp_path / "nowhere")
