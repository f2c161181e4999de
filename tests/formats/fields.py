"""Everything about the records that a stored state depends on."""

from msgspec import NODEFAULT, convert, inspect, json

from schedtui_engine.model.ledger import Status
from schedtui_engine.model.reason import Reason
from schedtui_engine.store.format import Format
from schedtui_engine.store.kinds import KINDS
from schedtui_engine.timing.slots import Timing


def described():
    """One line for each table, field and stored word. A default counts, since it is left out of what is stored."""
    lines = set()
    for kind in (*KINDS, Format):
        lines.add(f"{kind.TABLE} is indexed by ({', '.join(kind.INDEXES)})")
        _describe(inspect.type_info(kind), kind.TABLE, lines)
    return sorted(lines)


def _describe(shape, path, lines):
    """Returns its type in words, and adds the lines of what it holds."""
    match shape:
        case inspect.StructType():
            if path.endswith((".unfinished", ".union.*", ".earlier")):  # These have the shape of what holds them.
                return "object"
            for number, field in enumerate(shape.fields):
                place = f"{path}.{number if shape.array_like else field.encode_name}"
                default = field.default if field.default_factory is NODEFAULT else field.default_factory()
                otherwise = "" if default is NODEFAULT else f" = {json.encode(default).decode()}"
                lines.add(f"{place}: {_describe(field.type, place, lines)}{otherwise}")
            return "array" if shape.array_like else "object"
        case inspect.UnionType():
            return " | ".join(_describe(each, path, lines) for each in shape.types)
        case inspect.EnumType():
            return f"one of ({', '.join(sorted(shape.cls))})"
        case inspect.DictType():
            return f"map of {_describe(shape.value_type, f'{path}.*', lines)}"
        case inspect.CollectionType():
            return f"list of {_describe(shape.item_type, f'{path}.*', lines)}"
    return type(shape).__name__.removesuffix("Type").lower()


def sample(kind):
    """A record in which no field has its default, so that every one is stored."""
    return convert(_sample(inspect.type_info(kind)), kind)


def _sample(shape, default=None):
    match shape:
        case inspect.StructType():
            plain = [each for each in shape.fields if each.name not in ("union", "earlier")]
            values = {each.encode_name: _sample(each.type, each.default) for each in plain}
            values |= {"earlier": dict(values)} if shape.cls is Reason else {}
            values |= {"union": [dict(values)] * 2} if shape.cls is Timing else {}
            tag = {shape.tag_field: shape.tag} if shape.tag else {}
            return list(values.values()) if shape.array_like else tag | values
        case inspect.UnionType():
            return _sample(next(each for each in shape.types if not isinstance(each, inspect.NoneType)), default)
        case inspect.EnumType():
            return Status.FAILED if shape.cls is Status else next(each for each in shape.cls if each != default)
        case inspect.LiteralType():
            return next(each for each in shape.values if each != default)
        case inspect.DictType():
            return {"a": _sample(shape.value_type)}
        case inspect.TupleType():
            return list(map(_sample, shape.item_types))
        case inspect.CollectionType(item_type=inspect.UnionType() as union):
            return list(map(_sample, union.types))
        case inspect.CollectionType():
            return [_sample(shape.item_type)] * 2
        case inspect.BoolType():
            return default is not True
    return {inspect.IntType: 77, inspect.FloatType: 1780315200.1234567, inspect.StrType: "sample"}[type(shape)]


def holds(document, path):
    """Whether the JSON has a value at the path, a list of names, positions and `*`."""
    if not path:
        return True
    parts = document if isinstance(document, dict) else dict(enumerate(document if isinstance(document, list) else ()))
    return any(holds(part, path[1:]) for name, part in parts.items() if path[0] in ("*", str(name)))
