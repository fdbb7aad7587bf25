from contextlib import closing
from itertools import islice

import apsw
import pytest

from tallboy_daemon.sources.base import Unreadable
from tallboy_daemon.sources.toolkit.database import Tail, open_database


def test_a_table_whose_rows_are_out_of_order_is_refused_rather_than_read_for_ever(tmp_path):
    with closing(apsw.Connection(str(path := tmp_path / "agent.db"))) as db:
        db.execute("CREATE TABLE said (text); INSERT INTO said VALUES ('one'), ('two'), ('last')")
    data = bytearray(path.read_bytes())
    data[data.index(b"last") - 3] = 0  # Its rowid.
    path.write_bytes(data)
    with pytest.raises(Unreadable, match="out of order"), open_database(path) as database:
        list(islice(Tail(database, "said", ("text",), None).pages("text"), 10))
