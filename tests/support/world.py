"""Three stores that change at random, and what must be left of it when they have merged."""

import contextlib
import itertools
import random
import re

from tallboy.errors import InvalidParams, NotFound

OWNERS = ("ada", "ada", "lovelace")
WORD = re.compile(r"zq[0-9]{4}x")


def everything(store):
    """But for the wings in which stores are meant to differ."""
    items = store.all("list", limit=1000) + store.all("list", archived=True, limit=1000)
    return [item for item in items if not (item["wing"] or "").startswith("local")]


def shared_state(store):
    items = everything(store)
    text = {item["id"]: item["text"] for item in items}
    fields = ("kind", "text", "wing", "session", "room", "archived", "pinned", "tags")
    return {
        "items": sorted(str([item.get(name) for name in fields]) for item in items),
        "tunnels": sorted((sorted([text[t["a"]], text[t["b"]]]), t["weight"]) for t in store.all("tunnels")),
        "identity": store("identity")["text"],
    }


def words_in(store):
    return set(WORD.findall(str([item["text"] for item in everything(store)])))


class World:
    """Every text is made of words that occur nowhere else, so each can be followed."""

    def __init__(self, stores, seed):
        self.random, self.all = random.Random(seed), stores
        self.words = (f"zq{number:04}x" for number in itertools.count())
        self.forgotten, self.must_stay = set(), set()
        self.by_session, self.blanked = {}, set()
        self.family = {}
        """By word, all the words that the same item has ever held."""

    def sentence(self, family=None):
        words = [next(self.words) for _ in range(3)]
        family = set() if family is None else family
        family.update(words)
        self.family |= dict.fromkeys(words, family)
        self.must_stay.update(words)
        return "{} then {} before {} ends".format(*words)

    def pick(self, store, **wanted):
        items = [i for i in everything(store) if wanted.items() <= i.items() and WORD.search(i["text"])]
        items = sorted((i for i in items if "summary" not in (i.get("tags") or ())), key=lambda i: i["text"])
        if not items:
            raise NotFound("nothing to choose")
        return self.random.choice(items)

    def lose(self, store, method, **selector):
        before = words_in(store)
        store(method, **selector)
        gone = before - words_in(store)
        self.forgotten |= gone
        self.must_stay -= {other for word in gone for other in self.family[word]}

    def say(self, store):
        session = self.random.randrange(4)
        text = self.sentence()
        self.by_session.setdefault(f"s{session}", set()).update(WORD.findall(text))
        store.say(f"s{session}", text, wing=f"w{session % 2}")

    def remember(self, store):
        store("remember", text=self.sentence(), wing="w0")

    def chunk(self, store):
        text = self.sentence()
        self.must_stay -= set(WORD.findall(text))  # A later version replaces it.
        store("chunk", text=text, source=f"doc{self.random.randrange(2)}", wing="w1")

    def edit(self, store):
        memory = self.pick(store, kind="memory", superseded_by=None)
        family = self.family[WORD.search(memory["text"])[0]]
        doomed = not self.must_stay >= family - self.blanked
        parts = memory["text"].split(". Also ")
        parts.insert(len(self.family) // 3 % (len(parts) + 1), self.sentence(family))
        store("update", id=memory["id"], text=". Also ".join(parts))
        self.must_stay -= family if doomed else set()

    def mark(self, store):
        item = self.pick(store)
        store("restore" if item["archived"] else "archive", ids=[item["id"]])

    def pin(self, store):
        memory = self.pick(store, kind="memory")
        store(
            "update",
            id=memory["id"],
            pinned=not memory["pinned"],
            room=self.random.choice(["emotional", "semantic"]),
        )

    def link(self, store):
        if (tunnels := store.all("tunnels")) and self.random.random() < 0.4:
            store("untunnel", id=tunnels[0]["id"])
        else:
            a, b = (self.pick(store, archived=False)["id"] for _ in "ab")
            store("tunnel", a=a, b=b, weight=self.random.choice([0.25, 0.5]))

    def identify(self, store):
        store("identity", text=self.random.choice(["", "A weaver.", "A potter."]))

    def blank(self, store):
        word = self.random.choice(WORD.findall(self.pick(store, superseded_by=None)["text"]))
        store("forget", text=word)
        self.forgotten.add(word)
        self.blanked.add(word)
        self.must_stay.discard(word)

    def erase(self, store):
        item = self.pick(store, superseded_by=None)
        self.lose(store, "forget", ids=[item.get("message") or item["id"]])

    def erase_session(self, store):
        session = f"s{self.random.randrange(4)}"
        self.lose(store, "forget", session=session)
        said = self.by_session.pop(session, set())  # Also what only the other stores had.
        self.forgotten |= said
        self.must_stay -= said

    def summarise(self, store):
        store("compact", session=f"s{self.random.randrange(4)}")

    def weights(self):
        weights = {self.say: 5, self.remember: 3, self.chunk: 2, self.edit: 4}
        weights |= {self.mark: 2, self.pin: 2, self.link: 2, self.identify: 1, self.summarise: 1}
        return weights | {self.blank: 4, self.erase: 1, self.erase_session: 1}

    def run(self, steps, never_refused):
        weights = self.weights()
        for step in self.random.choices(list(weights), list(weights.values()), k=steps):
            # There may be nothing to do it to.
            with contextlib.suppress(*() if step in never_refused else (NotFound, InvalidParams)):
                self.take(step, self.random.choice(self.all))

    def take(self, step, store):
        step(store)
