"""Label tracks and time ranges."""

from contextlib import suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from unmingle import Span, UnmingleError, format_labels, read_labels

CLEAN = "0.5\t2.25\tvoix é\n3\t4\tstreet\n"
SPANS = [Span(0.5, 2.25, "voix é"), Span(3, 4, "street")]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(".", ",").encode(),
        CLEAN.replace(".", ",").replace("\t", ";").encode(),
        CLEAN.replace("\t", ",").encode(),
        f"My labels\nStart\tEnd\tName\n{CLEAN}\t\t\n".encode(),
        '3\t0:04\t"street"\t\n\\\t100.0\t4000.0\n5E-1\t 2.25\tvoix é '.encode(),
    ],
)
def test_files_as_they_are_saved(tmp_path, content):
    (tmp_path / "labels.txt").write_bytes(content)
    assert read_labels(tmp_path / "labels.txt") == SPANS


@pytest.mark.parametrize("row", [b"4\t3\tx", b"-1\t3\tx", b"1\tnan\tx", b"1,5,2,5,x", b"total", b"1\t2\t\xe9"])
def test_a_bad_line_is_named(tmp_path, row):
    (tmp_path / "labels.txt").write_bytes(b"0\t1\tx\n" + row)
    with pytest.raises(UnmingleError, match=r"labels\.txt, line 2"):
        read_labels(tmp_path / "labels.txt")


@pytest.mark.parametrize("name", ['"quoted" name', 'a "b', "a;b,c", "<b>", "\\"])
def test_names_come_back_as_they_were_written(tmp_path, name):
    (tmp_path / "labels.txt").write_text(format_labels([Span(1, 2, name)]), encoding="utf-8")
    assert read_labels(tmp_path / "labels.txt") == [Span(1, 2, name)]


def test_ranges():
    assert Span.parse("0:03-1:00:08.5") == Span(3, 3608.5)
    assert Span.parse("take-2") is Span.parse("1-2-3") is None
    with pytest.raises(UnmingleError, match="forwards"):
        Span.parse("8-3")


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.text('0123456789:.,;-–eE\t\r\n"\\ x\0') | st.text())
@example("1\t2\t" + "x" * 200_000)
def test_any_text_gives_valid_spans_or_a_clear_error(tmp_path_factory, text):
    (path := tmp_path_factory.getbasetemp() / "fuzz.txt").write_bytes(text.encode())
    for read in (lambda: read_labels(path), lambda: filter(None, [Span.parse(text)])):
        with suppress(UnmingleError):
            assert all(0 <= start <= stop for start, stop in (span.frames(48000) for span in read()))
