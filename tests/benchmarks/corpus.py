"""Invented sessions with a real vocabulary: sentences and source lines of the installed Python, recombined."""

import random
import re
import sysconfig
from itertools import count
from pathlib import Path

WINGS = 50
SENTENCES = 6000
TURNS = 40
"""In a session. Each is a prompt or a reply, then a tool call and its result."""

_SENTENCE = re.compile(r"(?<=[.\"] )[A-Z][a-z]+(?: [A-Za-z,'-]+){7,24}\.")


class Corpus:
    def __init__(self):
        chance, sentences, self.lines = random.Random(0), set(), []
        for file in sorted(Path(sysconfig.get_path("stdlib")).rglob("*.py")):
            if "site-packages" not in file.parts:
                text = file.read_text(errors="replace")
                self.lines += [line[:200] for line in text.splitlines() if line.strip()]
                sentences.update(_SENTENCE.findall(" ".join(text.replace("#", "").split())))
        self.sentences = chance.sample(sorted(sentences), min(SENTENCES, len(sentences)))

    def talk(self, chance):
        """Sentences, one a line, so that a drawer's vector can be derived from theirs."""
        near = chance.randrange(len(self.sentences))
        return "\n".join(
            [self.sentences[near], *chance.sample(self.sentences, chance.choice((0, 1, 2, 4, 6)))]
        )

    def output(self, chance, lines):
        start = chance.randrange(len(self.lines) - lines)
        numbered = (
            f"{n}\t{line}" for n, line in enumerate(self.lines[start : start + lines], chance.randrange(9000))
        )
        return f"exit 0 in job {chance.getrandbits(32):08x}\n" + "\n".join(numbered)

    def session(self, number):
        """The parameters of one `record` call."""
        chance, messages = random.Random(number), []
        for turn in range(TURNS):
            messages += [
                {"role": "assistant" if turn % 4 else "user", "text": self.talk(chance)},
                {"role": "tool_call", "text": self.output(chance, 3)},
                {"role": "tool_result", "text": self.output(chance, chance.choice((5, 30, 60, 190)))},
            ]
        for second, message in zip(count(), messages):
            day, hour = divmod(number, 24)
            message["time"] = (
                f"2025-{day // 28 % 12 + 1:02}-{day % 28 + 1:02}T{hour:02}:{second // 60:02}:{second % 60:02}Z"
            )
        return {"session": f"s{number}", "wing": f"w{number % WINGS}", "messages": messages, "agent": "bench"}

    def queries(self, number, seed=1):
        """Whole questions, a few keywords, and lines of code, in equal shares."""
        chance = random.Random(seed)
        kinds = (
            lambda: chance.choice(self.sentences),
            lambda: " ".join(chance.sample(chance.choice(self.sentences).split(), 3)),
            lambda: next(
                line for line in iter(lambda: chance.choice(self.lines).strip(), None) if len(line) > 25
            ),
        )
        return [kinds[n % 3]() for n in range(number)]
