"""The public names: their docstrings, the examples in those, and the types that they return."""

import doctest
import inspect
import re
import typing

import numpy as np
import pytest
from test_batch import dask  # noqa: F401 (a fixture)

import unmingle

FINDER = doctest.DocTestFinder(exclude_empty=True)
PUBLIC = {name: getattr(unmingle, name) for name in unmingle.__all__ if name != "Source"}  # That is a union of types.
FUNCTIONS = [name for name, value in PUBLIC.items() if inspect.isfunction(value)]
WITH_EXAMPLES = [name for name, value in PUBLIC.items() if ">>>" in (value.__doc__ or "")]


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_example_runs(name, tmp_path, monkeypatch, request):
    names = {"unmingle": unmingle, "np": np}
    if name == "tune":
        pytest.importorskip("torch")
    if name == "cluster":
        names["address"], _, start_worker = request.getfixturevalue("dask")
        start_worker()
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for example in FINDER.find(PUBLIC[name], name, extraglobs=names):
        runner.run(example)
    assert runner.tries
    assert not runner.failures


@pytest.mark.parametrize("name", sorted(PUBLIC))
def test_there_is_an_example_or_a_pointer_to_one(name):
    pointer = re.search(r"`(\w+)`\s+has\s+an\s+example", PUBLIC[name].__doc__)
    assert (pointer[1] if pointer else name) in WITH_EXAMPLES


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_argument_is_described(name):
    text = PUBLIC[name].__doc__
    lacking = [
        each for each in inspect.signature(PUBLIC[name]).parameters if not re.search(rf" {each}:|`{each}`", text)
    ]
    assert not lacking


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_returned_type_is_public(name):
    def classes(hint):
        yield typing.get_origin(hint) or hint
        for argument in typing.get_args(hint):
            yield from classes(argument)

    returned = classes(inspect.signature(PUBLIC[name]).return_annotation)
    ours = [each for each in returned if inspect.isclass(each) and each.__module__.startswith("unmingle")]
    assert [each for each in ours if PUBLIC.get(each.__name__) is not each] == []
