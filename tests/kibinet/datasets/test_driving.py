import shutil
from pathlib import PureWindowsPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kibinet.datasets.driving import describe_missing, read_recordings, segments
from kibinet.datasets.driving.log import read_log
from kibinet.datasets.sources import list_files
from kibinet.errors import KibinetError
from tests.support.datasets.driving import GREY, picture_name, write_recording
from tests.support.shared import shared

PICTURES = "IMG/center_1.jpg,IMG/left_1.jpg,IMG/right_1.jpg"


def numbers(row):
    return row.steering, row.throttle, row.brake, row.speed


def read_text(folder, text, encoding="utf-8"):
    path = folder / "driving_log.csv"
    path.write_bytes(text.encode(encoding))
    return read_log(*list_files(path))


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("bare_filenames", 20, (0, 0, 0, 0.0004851613)),
        ("decimal_comma", 2, (-0.08581576, 0.1286689, 0, 12.1822)),
        ("flipped_suffix_negative_zero", 20, (0, 0, 0, 6.028899e-06)),
        ("header_relative_spaces", 19, (0, 0, 0, 22.14829)),
        ("linux_absolute_sci", 20, (0, 0, 0, 8.780817e-06)),
        ("mac_space_in_path_crlf", 20, (0, 0, 0, 0.000107118)),
        ("pandas_rewritten", 20, (0, 0, 0, 0.2463539)),
        ("relative_backslash_other_folder", 20, (0, 0, 0, 22.14829)),
        ("renamed_header", 19, (0, 0, 0, 21.87963)),
        ("tab_separated", 19, (0, 0, 0, 22.14829)),
        ("windows_nospace", 20, (0, 0, 0, 0.6497864)),
        ("windows_spaces_sci", 20, (0, 0, 0, 7.843922e-05)),
    ],
)
def test_real_logs_find_their_pictures(tmp_path, name, count, first):
    log = shutil.copy(shared(f"data/driving/logs/{name}.csv"), tmp_path / "driving_log.csv")
    (tmp_path / "IMG").mkdir()
    for row in read_log(*list_files(log)):
        for path in row.pictures.values():
            (tmp_path / "IMG" / PureWindowsPath(path).name).touch()
    (recording,) = read_recordings(tmp_path)
    assert (len(recording.frames), recording.missing, recording.timed) == (count, {}, True)
    assert numbers(recording.frames[0]) == first
    for camera in ("center", "left", "right"):
        assert recording.frames[-1].pictures[camera].path.name.startswith(camera)


@pytest.mark.parametrize(
    "text",
    [
        f"{PICTURES},-0.25,0.5,0,12.5",
        f"{PICTURES}, -0,25, 0,5, 0, 12,5",
        f'{PICTURES},"-0,25","0,5",0,"12,5"',
        f"{PICTURES},-2,5E-01,5E-01,0,125E-01",
        f"{PICTURES.replace(',', ';')};-0,25;0,5;0;12,5;;",
        f"\ufeffMy laps\r\n\r\n{PICTURES},-0.25,0.5,0,12.5\r\n,,,\r\n",
        f",center,left,right,steering,throttle,brake,speed\n7,{PICTURES},-0.25,0.5,0.0,12.5",
        f"Speed,center,left,right,Brake,Throttle,Steering,lap\n12.5,{PICTURES},0,0.5,-0.25,2",
        f"center,left,right,steering,throttle,reverse,speed\n{PICTURES},-0.25,0.5,0,12.5",
        PICTURES.replace("IMG/", "C:\\Müller, Jo\\IMG\\") + ",-0.25,0.5,0,12.5",
        "IMG/center_1.jpg,,,-0.25,0.5,0,12.5",
        "IMG/center_1.jpg,-0.25,0.5,0,12.5",
        f"```csv\n{PICTURES},-0.25,0.5,0,12.5\n```\nRecorded on 3 May",
        f"{PICTURES},-0.25,0.5,0,12.5\nTotal,,,-0.25,0.5,0,12.5",
    ],
)
def test_every_spelling_gives_the_same_row(tmp_path, text):
    (row,) = read_text(tmp_path, text)
    assert numbers(row) == (-0.25, 0.5, 0, 12.5)
    assert PureWindowsPath(row.pictures["center"]).name == "center_1.jpg"


def test_the_header_names_the_cameras_of_renamed_pictures(tmp_path):
    text = "right,left,center,steering,throttle,brake,speed\n3.jpg,2.jpg,1.jpg,0,0,0,0"
    (row,) = read_text(tmp_path, text)
    assert [*row.pictures.items()] == [("center", "1.jpg"), ("left", "2.jpg"), ("right", "3.jpg")]


@pytest.mark.parametrize(("cell", "cause"), [("", "is empty"), ("NaN", "'NaN' is not a number")])
def test_a_missing_steering_value_is_named(tmp_path, cell, cause):
    with pytest.raises(KibinetError, match=f"line 1: the steering {cause}"):
        read_text(tmp_path, f"{PICTURES},{cell},0.5,0,12.5")


def test_decimal_commas_with_no_spaces_have_one_sensible_reading(tmp_path):
    (row,) = read_text(tmp_path, f"{PICTURES},-0,25,1,0,30,19025")
    assert numbers(row) == (-0.25, 1, 0, 30.19025)


def test_a_folder_name_in_another_code_page_does_no_harm(tmp_path):
    (row,) = read_text(tmp_path, "C:\\Jürgen…\\IMG\\center_1.jpg,0.1,1,0,30", "cp1252")
    assert numbers(row) == (0.1, 1, 0, 30)


@given(st.tuples(*(st.integers(*ends) for ends in ((-20, 20), (0, 20), (0, 20), (0, 600)))))
def test_decimal_commas_are_read_rightly_or_refused(tmp_path_factory, twentieths):
    values = tuple(value / 20 for value in twentieths)
    line = ",".join([PICTURES, *(f"{value:g}".replace(".", ",") for value in values)])
    try:
        assert numbers(*read_text(tmp_path_factory.getbasetemp(), line)) == values
    except KibinetError as error:
        assert "may be" in str(error)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"{PICTURES},0,1,0,1,12,5", "may be 0 1 0,1 12,5 or 0,1 0 1 12,5"),
        (f"{PICTURES},0.1,1", "is not steering, throttle, brake and speed"),
        (f"{PICTURES},left,1,0,30", "the steering 'left' is not a number"),
        (f"{PICTURES},0,nan,0,30", "the throttle 'nan' is not a number"),
        (f"{PICTURES},-12.5,1,0,30", "the steering -12.5 is outside -1 to 1"),
        ("IMG/left_1.jpg,0,1,0,30", "no picture from the centre camera"),
        ("IMG/cen", "names no picture"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    with pytest.raises(KibinetError, match=r"driving_log\.csv, line 2: ") as caught:
        read_text(tmp_path, f"{PICTURES},0,1,0,30\n{line}\n")
    assert cause in str(caught.value)


def test_missing_pictures_are_counted_and_named(tmp_path):
    write_recording(tmp_path, [0] * 10)
    for path in [tmp_path / "IMG" / picture_name(0.3), *tmp_path.glob("IMG/left*")]:
        path.unlink()
    (recording,) = read_recordings(tmp_path)
    assert [frame.row for frame in recording.frames] == [0, 1, 2, 4, 5, 6, 7, 8, 9]
    assert recording.frames[0].pictures.keys() == {"center", "right"}
    assert recording.missing["center"] == [picture_name(0.3)]
    text = describe_missing("left", recording.missing["left"])
    assert text.startswith(f"10 missing from the left camera: {picture_name(0, 'left')}, ")
    assert text.endswith(" and 5 more.")


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_may_hold_several_recordings(tmp_path, kind):
    write_recording(tmp_path / "all/forwards", [0.1, 0.2])
    write_recording(tmp_path / "all/reverse", [-0.3], cameras=["center"])
    (tmp_path / "all/reverse/IMG").rename(tmp_path / "all/reverse/img")
    archive = tmp_path / shutil.make_archive(tmp_path / "laps", kind, tmp_path / "all")
    recordings = read_recordings(archive)
    found = {each.name: [frame.steering for frame in each.frames] for each in recordings}
    assert found == {"forwards": [0.1, 0.2], "reverse": [-0.3]}
    assert recordings[1].frames[0].pictures["center"].read() == GREY


def test_a_gap_or_a_step_back_in_time_starts_a_stretch(tmp_path):
    write_recording(tmp_path, [0] * 7, times=[0.6, 1.1, 1.2, 1.701, 1.8, 0.1, 0.2])
    runs = segments(read_recordings(tmp_path)[0].frames)
    assert [[frame.row for frame in run] for run in runs] == [[0, 1, 2], [3, 4], [5, 6]]


def test_what_is_no_recording_gets_advice(tmp_path):
    with pytest.raises(KibinetError, match=r"holds no driving_log\.csv"):
        read_recordings(tmp_path)
    with pytest.raises(KibinetError, match="no row names a picture"):
        read_text(tmp_path, "")
    read_text(tmp_path, f"{PICTURES},0,1,0,30")
    with pytest.raises(KibinetError, match=r"center_1\.jpg\. Put the IMG folder beside the log"):
        read_recordings(tmp_path)
