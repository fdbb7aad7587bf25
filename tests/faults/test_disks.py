"""Disks that are full or read-only, and stores that are damaged."""

import contextlib
import os
import random
import resource
import subprocess

import pytest

from tallboy import lifecycle, paths, upgrades
from tallboy.errors import StoreError, Unavailable
from tallboy_daemon.store.engine.database import Store
from tests.release import stores
from tests.support.claude import claude_log, said
from tests.support.daemon import KEYWORDS_ONLY, eventually
from tests.support.processes import on_linux

SCANNING = "[recording]\nscan_seconds = 0.2\n"
NO_FILE_MAY_GROW = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))"


def limit_files(daemon, size):
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


@pytest.fixture
def small_disk(unstarted):
    """The data folder, as a file system of its own."""
    unstarted.data.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m,mode=700", "tmpfs", unstarted.data]
    if os.geteuid() != 0 or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a tmpfs is not permitted")
    yield unstarted.data
    unstarted.stop()
    subprocess.run(["umount", "--lazy", unstarted.data], check=True)


def fill(disk):
    with contextlib.suppress(OSError), open(disk / "filler", "ab", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def assert_only_reads_work(daemon, home):
    claude_log(home, "meanwhile", said("said meanwhile " + "and at length " * 9000))
    for method, params in [("remember", {"text": "refused " * 90_000}), ("sync", {})]:
        with pytest.raises(StoreError, match="neither full nor read-only"):
            daemon(method, **params)
    (hit,) = daemon("search", query="glaze", role="user", session="s")["hits"]
    assert daemon("get", id=hit["id"])["text"] == "the glaze recipe"
    assert daemon.all("transcript", session="s")
    for method in ("list", "sessions", "stats", "wings", "audit", "context", "tunnels"):
        daemon(method)
    assert daemon("verify")["ok"]
    assert "neither full nor read-only" in str(daemon("status"))
    assert lifecycle.running_pid() == daemon.process.pid


def assert_resumes(daemon):
    eventually(lambda: daemon.found("meanwhile", exact=True))
    daemon("remember", text="accepted")
    assert (daemon("verify")["problems"], daemon("stats")["memories"]) == ([], 1)
    assert len(daemon.all("sessions")) == 2


@on_linux
def test_while_no_file_may_grow_search_keeps_its_vectors(unstarted, home):
    daemon = unstarted.start(SCANNING)
    daemon.say("s", "the glaze recipe")
    daemon("sync", embeddings=True)
    limit_files(daemon, 0)
    assert_only_reads_work(daemon, home)
    daemon.patched(NO_FILE_MAY_GROW).restart(kill=True)
    eventually(lambda: not daemon("search", query="pottery")["degraded"])
    assert_only_reads_work(daemon, home)
    limit_files(daemon, resource.RLIM_INFINITY)
    assert_resumes(daemon)


@on_linux
@pytest.mark.parametrize("at_start", [False, True])
def test_a_full_disk(unstarted, small_disk, home, at_start):
    daemon = unstarted.start(SCANNING + KEYWORDS_ONLY)
    daemon.say("s", "the glaze recipe")
    if at_start:
        daemon.stop()
        (small_disk / "tallboy.lock").unlink()
    fill(small_disk)
    if at_start:
        daemon.start(None)
    assert_only_reads_work(daemon, home)
    (small_disk / "filler").unlink()
    assert_resumes(daemon)


@on_linux
@pytest.mark.parametrize("killed", [False, True])
def test_a_read_only_disk_at_the_start(unstarted, small_disk, home, monkeypatch, killed):
    daemon = unstarted.start(SCANNING + KEYWORDS_ONLY)
    daemon.say("s", "the glaze recipe")
    daemon.stop(kill=killed)
    subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)
    with pytest.raises(Unavailable, match=r"Read-only file system\. Set TALLBOY_SOCKET"):
        lifecycle.start()
    monkeypatch.setenv("TALLBOY_SOCKET", str(home / "tallboy.sock"))
    daemon.start(None)
    assert_only_reads_work(daemon, home)
    subprocess.run(["mount", "-o", "remount,rw", small_disk], check=True)
    assert_resumes(daemon)


@on_linux
def test_an_upgrade_is_refused_untouched_without_room_and_fits_in_what_it_asks_for(
    unstarted, small_disk, home
):
    old = stores.unpack(1, home / "old").read_bytes()
    (small_disk / "tallboy.db").write_bytes(old)
    (small_disk / "config.toml").write_text(KEYWORDS_ONLY)
    fill(small_disk)
    filled, needed = (small_disk / "filler").stat().st_size, upgrades.room_for(len(old))
    for free in (0, needed - 100_000):
        os.truncate(small_disk / "filler", filled - free)
        with pytest.raises(Unavailable, match=r"that takes [\d.]+ MB for a while, and .* is free\. Free "):
            lifecycle.start()
        assert [file.read_bytes() for file in small_disk.glob("tallboy.db*")] == [old]
    os.truncate(small_disk / "filler", filled - needed - 20_000)
    assert unstarted.start()("verify")["ok"] and unstarted.found("celadon")


@pytest.fixture
def store(daemon):
    """The file of a stopped daemon."""
    daemon.say("s", *(f"note {number} " * 70 for number in range(400)))
    daemon.stop()
    return daemon.data / "tallboy.db"


def test_a_store_that_cannot_be_opened_is_left_as_it_is_and_the_advice_works(store, unstarted):
    whole = store.read_bytes()
    for damaged in (
        b"",
        whole[: len(whole) // 2],
        whole[:100] + random.Random(0).randbytes(8000) + whole[8100:],
    ):
        store.write_bytes(damaged)
        with pytest.raises(Unavailable, match=r"is damaged .* put a backup"):
            lifecycle.start()
        assert store.read_bytes() == damaged
    for file in store.parent.glob("tallboy.db*"):
        file.unlink()
    store.write_bytes(whole)
    assert unstarted.start()("verify")["ok"]


def test_the_log_of_a_missing_store_is_not_discarded(daemon):
    daemon.say("s", "only in the write-ahead log")
    daemon.stop(kill=True)
    os.rename(paths.store_file(), daemon.data / "moved")
    with pytest.raises(Unavailable, match="is missing, but its -wal file is there"):
        lifecycle.start()
    os.rename(daemon.data / "moved", paths.store_file())
    assert daemon.start().found("ahead")


def test_a_link_to_a_missing_store_is_not_replaced_by_an_empty_one(unstarted, home):
    unstarted.data.mkdir(mode=0o700)
    (unstarted.data / "tallboy.db").symlink_to(home / "unmounted" / "tallboy.db")
    with pytest.raises(StoreError, match="a link to a missing file"):
        Store(paths.store_file())
    assert os.path.islink(paths.store_file())


def test_damage_in_the_middle_is_named_by_the_call_by_status_and_by_verify(store, unstarted):
    data = store.read_bytes()
    page = data.rindex(b"note 200 note 200 note 200") // 8192 * 8192
    store.write_bytes(data[:page] + b"\xff" * 8192 + data[page + 8192 :])
    daemon = unstarted.start()
    with pytest.raises(StoreError, match="is damaged"):
        daemon.all("transcript", session="s")
    assert "is damaged" in daemon("status")["problems"][0]
    assert not daemon("verify")["ok"]
    assert daemon("transcript", session="s", limit=5)["items"]
