"""Ways to spoil a file. Each takes its bytes and a `Random`, and knows enough to get past the first check."""

import io
import json
import pickletools
import re
import tempfile
import zipfile
from fnmatch import fnmatch

from engine.weights.gguf_header import Header

DEEP = 100_000
NUMBERS = (
    0,
    -1,
    1,
    2,
    3,
    255,
    65_536,
    10**6,
    2**31 - 1,
    2**31,
    2**32 - 1,
    2**40,
    2**63 - 1,
    2**63,
    2**64 - 1,
)
FRACTIONS = (0.0, 0.5, -1.5, 1e-300, 1e300, float("inf"), float("nan"))
STRINGS = ("", " ", "\0", "\ud800", "../..", "/", "é漢😀", "%s{0}", "(", "x" * 5000)
VALUES = (None, True, False, [], {}, [[]], [None], [-1], {"": None}, 10**400, *FRACTIONS, *STRINGS)
_NESTED = "<nested>"
_SNIPPETS = (
    "[", "*a", "> ", "- ", "`", "<", "<a ", "<!--", "<![", "<![x[", "<?", "&#", "&#99999999999;",
    "#", "\\", "(", "<<", "-\n", ".", "9", "\u0301", "\0", "<td>a", "<div>", "---\n", "q ", "]]>",
    "&#" + "9" * 5000, "<a b='", "</", "&a", "|", "\n", " ",
)  # fmt: skip
_PICKLE_STEPS = (
    *(bytes([code]) for code in b"(0}])NRbQstu.\x81\x85\x86\x88"),
    b"\x85" * 5000,  # Tuples within tuples.
    b")" + b"\x85" * 3 * DEEP + b"Ns",  # The same, as a key.
    b"r\xff\xff\xff\x7f",  # A far place in the memo.
    b"\x8e" + (2**40).to_bytes(8, "little"),  # A long run of bytes.
    b")" + b"q\xffh\xff\x86" * 60 + b"Ns",  # A key that doubles sixty times.
    b"ccollections\nOrderedDict\n",
    b"cos\ngetcwd\n",
)


def _number(old, random):
    return random.choice(NUMBERS if random.random() < 0.6 else (old - 1, old + 1, old * 2, old // 2, -old))


def _overwritten(data, at, size, random):
    """With another value in one little-endian field."""
    value = _number(int.from_bytes(data[at : at + size], "little"), random)
    return data[:at] + (value % 256**size).to_bytes(size, "little") + data[at + size :]


def raw(data, random):
    at = random.randrange(min(len(data), random.choice((64, 1024, len(data)))) or 1)
    span = random.choice((1, 2, 4, 8))
    match random.randrange(6):
        case 0:
            return data[:at]
        case 1:
            return data[:at] + data[at + span**2 :]
        case 2:
            return data[:at] + random.randbytes(span) + data[at:]
        case 3:
            return data[:at] + random.randbytes(span) + data[at + span :]
    return _overwritten(data, at, span, random)


def or_raw(mutator):
    """Now and then the file is spoilt with no regard for its structure."""
    return lambda data, random: (raw if random.random() < 0.15 else mutator)(data, random)


def _changed(value, random, depth=0):
    if isinstance(value, dict | list) and value and random.random() < (0.85 if depth else 0.98):
        key = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if random.random() < 0.9:
            value[key] = _changed(value[key], random, depth + 1)
        elif isinstance(value, dict) and random.random() < 0.5:
            value[random.choice(STRINGS)] = value[key]
        else:
            del value[key]
        return value
    if random.random() < 0.7:  # The right type gets further.
        match value:
            case bool():
                return not value
            case int():
                return _number(value, random)
            case float():
                return random.choice(FRACTIONS)
            case str():
                return random.choice(STRINGS)
            case list():
                return random.choice((value[::-1], value * 2, value[:1]))
    return random.choice((*VALUES, _NESTED, _NESTED, _number(1, random)))


@or_raw
def json_value(data, random):
    depth = random.choice((50, 900, DEEP))
    return (
        json.dumps(_changed(json.loads(data), random))
        .replace(f'"{_NESTED}"', "[" * depth + "]" * depth)
        .encode()
    )


@or_raw
def text(data, random):
    """Also markup and PDF: a number, a quoted value, a tag or a word changes, or something is repeated."""
    pattern = random.choice((rb"\d+", rb'(?<==")[^"]*', rb"<[^<>]*>", rb"/?\w+", rb"<(\S+)[^<>]*>.*?</\1>"))
    found = random.choice(list(re.finditer(pattern, data)) or list(re.finditer(b"", data)))
    times = random.choice((1, 2, 300, 20_000))
    choices = (
        b"",
        str(random.choice((*NUMBERS, *FRACTIONS[:3], *range(12)))).encode(),
        random.choice(STRINGS).encode(errors="surrogatepass"),
        found[0] * min(times, 1 + DEEP // (len(found[0]) + 1)),
        (random.choice(_SNIPPETS).encode() * times)[:DEEP] + found[0],
        random.choice(re.findall(pattern, data) or [b""]),
    )
    return data[: found.start()] + random.choice(choices) + data[found.end() :]


@or_raw
def safetensors(data, random):
    end = 8 + int.from_bytes(data[:8], "little")
    header = json_value(data[8:end], random)
    return len(header).to_bytes(8, "little") + header + data[end:]


@or_raw
def gguf(data, random):
    """One count, length, type, size or offset, found by watching the reader."""
    fields = []

    class Watched(io.FileIO):
        def read(self, count):
            fields.append((self.tell(), count))
            return super().read(count)

    with tempfile.NamedTemporaryFile() as copy, Watched(copy.name) as file:
        copy.write(data)
        copy.flush()
        Header(file)
    at, count = random.choice(fields)
    size = next(size for size in (8, 4, 1) if count % size == 0)
    return _overwritten(data, at + size * random.randrange(count // size or 1), size, random)


@or_raw
def pickle(data, random):
    steps = list(pickletools.genops(data))
    index = random.randrange(len(steps) - 1)
    (_, value, start), stop = steps[index], steps[index + 1][2]
    number = _number(value if isinstance(value, int) else 1, random)
    choices = (
        b"",
        data[start:stop] * 2,
        b"\x8a\x09" + number.to_bytes(9, "little", signed=True),
        random.choice(_PICKLE_STEPS),
        random.choice(_PICKLE_STEPS) + data[start:stop],
    )
    return data[:start] + random.choice(choices) + data[stop:]


def archive(members):
    """A ZIP file. `members` gives a mutator by a pattern for a member's name; the first that fits holds."""

    @or_raw
    def mutate(data, random):
        if random.random() < 0.25:  # A field of a member's header, or of the directory.
            start = random.choice([found.start() for found in re.finditer(b"PK(\1\2|\3\4|\5\6)", data)])
            return _overwritten(data, start + random.randrange(4, 46, 2), random.choice((2, 4)), random)
        made = io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(made, "w") as new:
            pattern = random.choice(list(members))
            chosen = random.choice([name for name in old.namelist() if fnmatch(name, pattern)])
            for name in old.namelist():
                content, method = old.read(name), old.getinfo(name).compress_type
                if name == chosen:
                    if (fate := random.random()) < 0.05:
                        continue
                    if fate < 0.15:
                        method = random.choice((zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA))
                    else:
                        content = members[pattern](content, random)
                new.writestr(zipfile.ZipInfo(name), content, method)
        return raw(made.getvalue(), random) if random.random() < 0.1 else made.getvalue()

    return mutate


def _change_field(message, random):
    field, value = random.choice(message.ListFields())
    if random.random() < 0.15:
        message.ClearField(field.name)
    elif field.message_type:
        _change_field(random.choice(value) if field.is_repeated else value, random)
    else:
        old = random.choice(value) if field.is_repeated else value
        if isinstance(old, bytes):
            new = raw(old, random)
        elif isinstance(old, str):
            new = random.choice(("", "input", "Conv", "dec.", old[:-1], f"{old}0"))
        else:
            new = min(_number(int(old), random), 2**31 - 1) if not field.enum_type else 0
        if field.is_repeated:
            value[list(value).index(old)] = new
        else:
            setattr(message, field.name, new)


@or_raw
def onnx_graph(data, random):
    """A field of a tensor, or of one of the nodes that the reader looks at."""
    import onnx

    model = onnx.load_model_from_string(data)
    kind = random.choice(("Conv", "Conv", "ConvTranspose", "Identity", "Gather", "Sub", "Exp", "", "", ""))
    parts = [node for node in model.graph.node if node.op_type == kind] or model.graph.initializer
    _change_field(random.choice(parts), random)
    return model.SerializeToString()
