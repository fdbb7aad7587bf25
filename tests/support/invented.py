"""A small invented log of every format, for the tests that run over the table of agents.

A format's test module lists its own in `INVENTED`, each as `(format, file name, writer, records)`.
"""

import json
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

from tests.support.databases import LiveDatabase


def every_log():
    files = sorted((Path(__file__).parents[1] / "daemon/sources/formats").glob("test_*.py"))
    modules = (import_module(f"tests.daemon.sources.formats.{file.stem}") for file in files)
    return [log for module in modules for log in getattr(module, "INVENTED", ())]


def lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def whole(path, value):
    path.write_text(json.dumps(value))


def plain(path, parts):
    path.write_text("\n".join(map(str, parts)), errors="surrogatepass")


def tables(schema):
    def write(path, rows):
        database = LiveDatabase(path, f"BEGIN; {schema}")
        for table, *values in rows:
            database.insert(table, *(v if v is None or type(v) in (float, bool) else cell(v) for v in values))
        database.run("COMMIT")
        database.connection.close()

    return write


def cell(value):
    if isinstance(value, str):
        return value.encode(errors="surrogatepass") if "\ud800" in value else value
    return value if isinstance(value, int) and abs(value) < 2**63 else json.dumps(value)


def rows_of(insert, *arguments):
    rows = []
    insert(SimpleNamespace(insert=lambda *row: rows.append(row)), *arguments)
    return rows
