"""Histories as files of explicit steps, which mean the same whatever becomes of the generator.

The first line is the setting, and each further line is a step. A task's rhythm is given by its number.
"""

import json
from pathlib import Path

from tests.promises.almanac import Rhythm
from tests.promises.script import Definition, Fault, Setting, Spec

FOLDER = Path(__file__).with_name("histories")


def text_of(setting, steps):
    rhythms = {spec.name: spec.rhythms for spec in setting.specs}

    def plain(value):
        if isinstance(value, Definition):
            return {"task": [value.name, rhythms[value.name[0]].index(value.rhythm), *value[2:]]}
        if isinstance(value, Fault):
            return {"fault": [value.kind, value.at, plain(value.meanwhile)]}
        return list(map(plain, value)) if isinstance(value, list | tuple) else value

    specs = [_without_defaults(spec) for spec in setting.specs]
    return "".join(json.dumps(line) + "\n" for line in (setting._asdict() | {"specs": specs}, *plain(steps)))


def read(text):
    first, *steps = map(json.loads, text.splitlines())
    specs = [Spec(**{name: _tuples(value) for name, value in each.items()}) for each in first["specs"]]
    specs = [spec._replace(rhythms=tuple(Rhythm(*each) for each in spec.rhythms)) for spec in specs]
    rhythms = {spec.name: spec.rhythms for spec in specs}

    def typed(value):
        match value:
            case {"task": [name, number, *rest]}:
                return Definition(name, rhythms[name[0]][number], *_tuples(rest))
            case {"fault": [kind, at, meanwhile]}:
                return Fault(kind, at, typed(meanwhile))
        return tuple(map(typed, value)) if isinstance(value, list) else value

    return Setting(**first | {"specs": specs}), list(typed(steps))


def _without_defaults(spec):
    return {name: value for name, value in spec._asdict().items() if value != Spec._field_defaults.get(name, ...)}


def _tuples(value):
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
