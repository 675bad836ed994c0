"""The work on a recording: its history among several tabs, and the file that keeps it."""

import json
import shutil
from pathlib import Path

import pytest

import unmingle
from unmingle.web.history import UNDO_STEPS, History, Tab
from unmingle.web.names import file_stem, unique
from unmingle.web.separation import with_speakers
from unmingle.web.storage import WORK_FILE, Journal, Storage
from unmingle.web.work import MOST_MARKS, Fader, Gap, Mark, SourceRow, Work

FRESH = Work({"a": SourceRow("Source 1", 0, 0)})
ONE, OTHER = Tab("one", 0), Tab("other", 0)


def marking(key, source="a"):
    return {"marks": {key: Mark(source, "example", 1, 2)}}


def naming(name):
    return {"sources": {"a": SourceRow(name, 0, 0)}}


def test_undo_leaves_what_another_tab_has_changed_or_built_on():
    history = History(FRESH).edit(naming("Ann"), ONE).edit(naming("Bob"), OTHER).undo(ONE)
    assert history.work.sources["a"].name == "Bob"
    history = history.edit({"sources": {"b": SourceRow("Cy", 1, 1)}}, ONE).edit(marking("m", "b"), OTHER).undo(ONE)
    assert (list(history.work.marks), history.work.source_keys()) == (["m"], ["a", "b"])


def test_a_mark_does_not_come_back_without_its_source():
    history = History(FRESH).edit({"sources": {"b": SourceRow("Cy", 1, 1)}, **marking("m", "b")}, OTHER)
    history = history.edit({"marks": {"m": None}}, ONE).edit({"sources": {"b": None}}, OTHER)
    assert history.undo(ONE).work == FRESH


def test_a_later_tab_inherits_the_steps_and_a_new_step_ends_redo():
    history = History(FRESH).edit(marking("m"), ONE).edit({"faders": {"a": Fader(mute=True)}}, ONE)
    assert history.undo(OTHER) == history
    undone = history.undo(later := Tab("later", history.count))
    assert (undone.work.marks, undone.work.faders) == ({}, history.work.faders)
    assert undone.redo(later).work == history.work
    assert list(undone.edit(marking("n"), later).redo(later).work.marks) == ["n"]


def test_the_history_and_the_marks_are_bounded():
    history = History(FRESH)
    for count in range(UNDO_STEPS + 5):
        history = history.edit(naming(str(count)), ONE)
    assert len(history.done) == UNDO_STEPS
    with pytest.raises(unmingle.UnmingleError, match="can have 16,000 marks"):
        FRESH.changed({"marks": dict.fromkeys(map(str, range(MOST_MARKS + 1)), Mark("a", "turn", 0, 1))})


def test_splitting_again_replaces_the_turns_and_keeps_names_and_examples():
    turns = {f"speaker-{number}": [unmingle.Span(number, number + 1)] for number in (1, 2, 3)}
    work = FRESH.changed({"sources": {"b": SourceRow("door", 1, 1)}, **marking("m", "b")})
    work = work.changed(with_speakers(work, turns)[0])
    assert [work.sources[key].name for key in work.source_keys()] == ["Speaker 1", "door", "Speaker 2", "Speaker 3"]
    work = work.changed(naming("Ann"))
    work = work.changed(with_speakers(work, dict(list(turns.items())[:2]))[0])
    assert [work.sources[key].name for key in work.source_keys()] == ["Ann", "door", "Speaker 2"]
    assert sorted(mark.kind for mark in work.marks.values()) == ["example", "turn", "turn"]


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def journal_in(warnings):
    return lambda folder: Journal(folder, "talk.wav", FRESH, warnings.append)


def test_work_of_format_1_opens_with_its_history(tmp_path, journal_in, warnings):
    shutil.copy(Path(__file__).with_name("format-1") / WORK_FILE, tmp_path)
    history = journal_in(tmp_path).history
    assert history.work.sources == {"a": SourceRow("wren", 0, 0, 0.7)}
    assert history.work.marks_of("a", "example") == [Mark("a", "example", 0.6, 1.4, 3700, 4700)]
    assert (list(history.work.gaps.values()), history.work.faders["a"]) == ([Gap(2, 2.01)], Fader(-6, mute=True))
    assert history.work.is_on("declip")
    assert [file.name for file in history.work.files.values()] == ["song.wav"]
    tab = Tab("new", history.count)
    assert history.undo(tab).work.sources == FRESH.sources
    assert history.redo(tab).work.marks_of("a", "rejected") == [Mark("a", "rejected", 5, 6)]
    assert not warnings


def test_work_of_a_later_format_is_left_as_it_is(tmp_path, journal_in, warnings):
    (tmp_path / WORK_FILE).write_text(content := json.dumps({"format": 2, "work": "something new"}))
    (journal := journal_in(tmp_path)).update(lambda history: history.edit(marking("m"), ONE))
    assert (list(journal.history.work.marks), journal.is_kept) == (["m"], False)
    assert (tmp_path / WORK_FILE).read_text() == content
    assert warnings == ["a newer version kept the work on talk.wav; upgrade unmingle to see or change it"]


@pytest.mark.parametrize("content", ["", '{"format": 1, "wo', '{"format": 1, "work": {}, "done": [], "undone": []}'])
def test_damaged_work_is_set_aside(tmp_path, journal_in, warnings, content):
    (tmp_path / WORK_FILE).write_text(content)
    journal_in(tmp_path).update(lambda history: history.edit(marking("m"), ONE))
    assert (tmp_path / "work.damaged").read_text() == content
    assert list(journal_in(tmp_path).history.work.marks) == ["m"]
    assert ["is damaged" in each for each in warnings] == [True]


def test_work_goes_on_where_it_cannot_be_kept(tmp_path, journal_in, warnings):
    (tmp_path / "file").touch()
    (journal := journal_in(tmp_path / "file" / "folder")).update(lambda history: history.edit(marking("m"), ONE))
    assert (list(journal.history.work.marks), journal.is_kept) == (["m"], False)
    assert warnings[0].startswith("cannot keep your work in")


def test_two_servers_keep_each_other_s_work(tmp_path, journal_in, monkeypatch):
    monkeypatch.setenv("UNMINGLE_DATA", str(tmp_path))
    one, other = (journal_in(Storage().root / "talk") for _ in range(2))
    one.update(lambda history: history.edit(marking("m"), ONE))
    other.update(lambda history: history.edit(marking("n"), OTHER))
    assert [(each["name"], each["marks"]) for each in Storage().listing()] == [("talk.wav", 2)]


def test_file_names_keep_their_letters_and_fit():
    assert file_stem("../a:b\n") == "_a_b_"
    assert unique("e\u0301te\u0301", ["ÉTÉ"]) == "e\u0301te\u0301-2"
    assert len((stem := file_stem("आवाज़" * 50 + "-end")).encode()) <= 200
    assert stem.startswith("आवाज़")
    assert stem.endswith("-end")
