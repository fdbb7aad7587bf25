"""Stands in for an agent that keeps its SQLite database open, with its latest rows in the WAL."""

import json

import apsw


class LiveDatabase:
    def __init__(self, path, schema):
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path = path
        self.connection = apsw.Connection(str(path))
        self.connection.pragma("journal_mode", "wal")
        self.connection.pragma("synchronous", "off")
        self.connection.execute(schema)

    def run(self, sql, *values):
        values = [json.dumps(value) if isinstance(value, dict) else value for value in values]
        return self.connection.execute(sql, values).fetchall()

    def insert(self, table, *values):
        self.run(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))})", *values)
