"""Invented sessions with a real vocabulary: sentences and source lines of the installed Python, recombined."""

import random
import re
import sysconfig
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from string import ascii_lowercase

WINGS = 50
SENTENCES = 6000
TURNS = 40
"""In a session. Each is a prompt or a reply, then a tool call and its result."""

START = datetime(2025, 1, 1, tzinfo=UTC)
"""A session begins every hour from then on."""
ERRORS, FILES = 2000, 400
"""How many different ones. The first few are by far the commonest."""
COMMANDS = (
    "pytest -q tests/test_{}.py",
    "ruff check {}.py",
    "make deploy-{} STAGE=staging",
    "npm run build:{}",
)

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

    def error(self, number):
        return f"ValueError: {self.sentences[number]}"

    def file(self, number):
        return f"part{number % 7}/module{number}.py"

    def commit(self, session):
        return f"{random.Random(-session).getrandbits(160):040x}"

    def log(self, number):
        """A session like those of `session`, as a Claude Code log with steps.

        Each ten steps have a failure, two edits and a pass. It ends in a commit, and one in ten has a leak.
        """
        chance, records, cwd = random.Random(number), [], f"/bench/w{number % WINGS}"

        def add(role, content):
            time = START + timedelta(hours=number, seconds=len(records))
            records.append(
                {"type": role, "uuid": f"{number}-{len(records)}", "sessionId": f"s{number}", "cwd": cwd}
                | {
                    "timestamp": time.isoformat(),
                    "gitBranch": f"topic{number % 9}",
                    "message": {"content": content},
                }
            )

        def step(tool, result, failed=False, **arguments):
            id = f"call{number}-{len(records)}"
            add("assistant", [{"type": "tool_use", "id": id, "name": tool, "input": arguments}])
            add("user", [{"type": "tool_result", "tool_use_id": id, "content": result, "is_error": failed}])

        def skewed(among):
            return int(among ** chance.random()) - 1

        for turn in range(TURNS):
            add("assistant" if turn % 4 else "user", self.talk(chance))
            path, output = (
                f"{cwd}/{self.file(skewed(FILES))}",
                self.output(chance, chance.choice((5, 30, 90, 250))),
            )
            if turn % 10 == 0:
                command = chance.choice(COMMANDS).format(f"module{skewed(FILES)}")
            if turn == TURNS - 1:
                step("Bash", f"[main {self.commit(number)[:8]}] Part {number}", command="git commit -am Part")
            elif turn % 10 == 4:
                step("Bash", f"Exit code 1\n{output}\n{self.error(skewed(ERRORS))}", True, command=command)
            elif turn % 10 in (5, 6):
                old, new = self.output(chance, 3), self.output(chance, 4)
                step("Edit", "Updated.", file_path=path, old_string=old, new_string=new)
            elif turn % 10 == 7 and chance.random() < 0.9:
                step("Bash", "12 passed", command=command)
            elif turn % 2:
                leak = f"\nDB_PASSWORD={chance.getrandbits(80):x}" * (turn == 1 and number % 10 == 0)
                step("Bash", output + leak, command=f"grep -n -A9 item{turn} {path}")
            else:
                step("Read", output, file_path=path)
        return records

    def lone_words(self, number):
        """For exact searches, by kind."""
        chance, said = random.Random(0), Counter(re.findall(r"\w{4,30}", "\n".join(self.lines)))
        ranked = [word for word, _ in said.most_common() if word.isalpha()]
        plain = [word for word in ranked if word.isascii() and word.islower()]
        kinds = {
            "absent": ["".join(chance.choices(ascii_lowercase, k=8)) for _ in range(number)],
            "rare": plain[-5000:],
            "usual": plain[100:2000],
            "common": plain[:100],
            "part of a word": [word[1:-1] for word in plain[-5000:] if len(word) > 6],
            "identifier": [word for word in said if re.fullmatch("[a-z]+(_[a-z]+|[A-Z][a-z]+)+", word)],
            "not ASCII": [word for word in ranked if not word.isascii()],
            "usual, in a case that none has": [word.title().swapcase() for word in plain[100:2000]],
        }
        return {kind: chance.sample(words, min(number, len(words))) for kind, words in kinds.items()}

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
