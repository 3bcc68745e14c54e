"""The file that holds a recording."""

import json
import os
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from made_up import comparison, swept

from jaxprimer.book.site import side_by_side
from jaxprimer.errors import BookError
from jaxprimer.lab.schema import FORMAT, from_json, to_json
from jaxprimer.lab.show.views import view
from jaxprimer.run.recording_file import (
    Entry,
    read_recording,
    write_recording,
)

SHOWN = [replace(comparison(z=1.0, a=2.0), name="c"), replace(swept(a=[1, 2]), name="s")]
RECORDS = [from_json(to_json(record)) for record in SHOWN]


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_recording(tmp_path / "mine.json", [Entry("one", "abc", r, "def") for r in RECORDS])
    return tmp_path / "mine.json"


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_every_format_still_opens_whole(tmp_path, version):
    stored = Path(__file__).parents[1] / f"data/recording-format-{version}.json"
    entries = read_recording(stored).entries
    assert len({type(entry.record) for entry in entries}) == 4
    assert all(view(entry.record).verdict for entry in entries)
    write_recording(tmp_path / "again.json", entries)
    assert read_recording(tmp_path / "again.json").entries == entries


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_recording_survives_being_saved_again(path, encoding):
    text = json.dumps(json.loads(path.read_text()), indent=2, sort_keys=True)
    path.write_text(text, encoding=encoding, newline="\r\n")
    entries = read_recording(path).entries
    assert [entry.record for entry in entries] == RECORDS
    assert list(entries[0].record.measurements) == ["z", "a"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("]}\n", "", "not valid JSON"),
        (f'"format":{FORMAT}', f'"format":{FORMAT + 1}', f"format {FORMAT + 1}, newer"),
        (f'"format":{FORMAT}', '"format":"1"', "no valid format"),
        ('"samples":[', '"samples":[],"were":[', "has no samples"),
        ('"samples":[1.0', '"samples":[NaN', "z.samples.0 is invalid"),
        ('"records":', '"finished":[],"records":', "finished is invalid"),
        ('"preceding":"def"', '"preceding":1', "preceding is invalid"),
        ('"cores":4,', "", "hardware.cores is invalid: Field required"),
        ('"name":"s"', '"name":"c"', "two records are named 'c'"),
        ('"sizes":[10,100]', '"sizes":[10]', "one comparison per size"),
    ],
)
def test_damage_is_reported_with_the_file_and_cause(path, old, new, cause):
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(BookError, match=f"mine.json.*{cause}"):
        read_recording(path)


def slots(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


@settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=400,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.data(), st.sampled_from([None, "", "x", -1, 0, 1e300, 10**400, True, [], {}, [[]]]))
def test_any_altered_field_is_refused_or_can_be_shown(path, draws, junk):
    data = json.loads(path.read_text())
    places = list(slots(data))
    holder, key = places[draws.draw(st.integers(0, len(places) - 1))]
    holder[key] = junk
    Path("altered.json").write_text(json.dumps(data))
    try:
        entries = read_recording(Path("altered.json")).entries
    except BookError as error:
        assert "altered.json" in str(error)
    else:
        assert all(view(e.record) and side_by_side.bar_groups({0: e.record}) for e in entries)


def test_a_failed_write_keeps_the_old_file(path, monkeypatch):
    def disk_full(_):
        raise OSError("No space left")

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        write_recording(path, [])
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]
