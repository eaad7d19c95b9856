"""The data in a report, and a report with other data."""

import json
import re

_DATA = re.compile(r'(?<=id="report-data">).*(?=</script>)')


def data_of(page):
    return json.loads(_DATA.search(page)[0])


def with_data(page, data):
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    return _DATA.sub(lambda _: text, page)


def places_in(value, path=()):
    """The path of every value inside, at any depth."""
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, inner in items:
        yield (*path, key)
        yield from places_in(inner, (*path, key))


def edit(data, path, how):
    """Remove, repeat or alter one value."""
    for key in path[:-1]:
        data = data[key]
    value = data[path[-1]]
    if how == "repeat" and isinstance(data, list):
        data.append(value)
    elif how == "remove" or isinstance(value, dict | list):
        del data[path[-1]]
    elif isinstance(value, bool):
        data[path[-1]] = not value
    else:
        data[path[-1]] = value + 1 if isinstance(value, int | float) else f"{value}x"
