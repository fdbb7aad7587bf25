import lzma
import re

import apsw

from tests.release import names, second, stores
from tests.release.test_behaviour import as_released, released
from tests.support.daemon import KEYWORDS_ONLY


def assert_whole(daemon):
    now = second.contents(daemon)
    for user, then in released("format-2.json").items():
        for name in then:
            found, saved = (sorted(each[name], key=_identity) for each in (now[user], then))
            assert as_released(found, saved) == saved, name
    for text in second.ERASED:
        assert daemon.found(text, exact=True) == []
    assert daemon("verify")["problems"] == []


def _identity(record):
    return str(record.get("id") or record.get("name") or record.get("time"))


def test_the_store_has_what_is_new_in_its_format(home):
    db = apsw.Connection(str(stores.unpack(2, home / "old")))
    tables = "steps frames feed peers tombstones rules stamps versions leaks branches commits vectors"
    assert [name for name in tables.split() if not db.execute(f"SELECT count(*) FROM {name}").get] == []


def test_the_store_opens_whole_and_neither_its_logs_nor_its_peer_add_anything(machines):
    def unpack_peer(machine):
        machine.data.mkdir(mode=0o700)
        (machine.data / "tallboy.db").write_bytes(lzma.decompress(second.PEER.read_bytes()))

    def unpack(machine):
        stores.unpack(2, machine.data)
        second.lay_logs(machine.home)

    laptop = machines("laptop", before=unpack_peer)
    desk = machines("desk", embedding=stores.SETTINGS, before=unpack)
    assert desk("sync", embeddings=True)["pending_embeddings"] == 0
    desk.call(laptop)
    assert desk("exchange")["problems"] == []
    assert_whole(desk)
    assert "cracked the vase" in desk.found("pottery broke in the oven")[0]
    assert desk.found("Kelvin", exact=True) == ["The gauge reads in Kelvin."]
    desk.say("later", "Said after the upgrade.")
    desk("exchange")
    assert laptop.found("upgrade", exact=True) and not laptop.found("biopsy", exact=True)


def test_the_export_imports_whole_and_its_logs_add_nothing(unstarted, home):
    daemon = unstarted.start(second.SETTINGS + KEYWORDS_ONLY)
    assert daemon("import", path=str(second.EXPORT))["problems"] == []
    second.lay_logs(home)
    daemon("sync")
    assert_whole(daemon)


def test_every_new_method_still_gives_its_answer(unstarted, home):
    then = released("methods-2.json")
    stores.unpack(2, unstarted.data)
    now = second.answers(unstarted.start(second.SETTINGS + KEYWORDS_ONLY), home)
    assert as_released(now, then) == then
    assert set(then) == set(re.findall(r"^method (\w+)\.user\?$", names.FILES[2].read_text(), re.MULTILINE))
