import json
from pathlib import Path

import pytest

from jaxprimer import compare
from jaxprimer.lab.schema import FORMAT, from_json, to_json
from jaxprimer.lab.show.views import view

STORED = [
    record
    for version in range(1, FORMAT + 1)
    for path in [Path(__file__).parents[1] / f"data/recording-format-{version}.json"]
    for record in json.loads(path.read_bytes())["records"]
]


def holds(new, old):
    """Whether every stored value is still there."""
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("stored", STORED, ids=lambda r: f"{r['kind']}-{r['format']}")
def test_every_format_migrates_whole_and_is_shown(stored):
    record = from_json(stored)
    migrated = to_json(record)
    assert migrated["format"] == FORMAT and from_json(migrated) == record
    outside = ("format", "lecture", "code", "preceding", "url")
    ours = {k: v for k, v in stored.items() if k not in outside}
    assert holds(migrated, ours)
    assert view(record).verdict and "less work" not in str(view(record).warnings)


def test_an_rtol_stored_with_its_earlier_meaning_says_so():
    stored = next(r for r in STORED if (r["format"], r["kind"]) == (2, "comparison"))
    record = from_json(stored | {"rtol": 1e-6})
    assert record.rtol == 1e-6 and "share of each array's largest" in view(record).warnings[0]
    assert from_json(to_json(record)) == record and not from_json(stored).notes


def test_every_option_is_stored():
    options = dict(rank=False, rtol=0, atol=1e-300, samples=2, budget=0.001)
    record = compare({"a": float, "b": float}, **options)
    assert view(from_json(json.loads(json.dumps(to_json(record))))) == view(record)


def test_a_record_is_written_with_the_fields_of_its_released_format():
    """A field added to a class needs a new format, and a migration."""
    for stored in (record for record in STORED if record["format"] == FORMAT):
        outside = ("lecture", "code", "preceding", "url")
        assert to_json(from_json(stored)) == {k: v for k, v in stored.items() if k not in outside}
