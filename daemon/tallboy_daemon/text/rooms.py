"""Chooses an item's room from its words and its role, with no vector."""

import re
from collections.abc import Sequence

from tallboy.words import ROOMS, Role, Room
from tallboy_daemon.runtime.compiled import finder

# By weight. Commas separate cues. A cue matches whole words in any case; one that ends in `*` matches any ending.
CUES: dict[Room, dict[int, str]] = {
    "episodic": {
        4: "incident, outage, yesterday, last night, this morning, this afternoon, went down, postmortem,"
        "post mortem, last week, last month, last weekend, last year, last summer, on monday, on tuesday,"
        "on wednesday, on thursday, on friday, on saturday, on sunday, last monday, last tuesday, last wednesday,"
        "last thursday, last friday, last saturday, last sunday, ago, tomorrow, what happened, standup,"
        "meeting notes, call with, lunch with, dinner with, traceback",
        2: "today, tonight, timeline, rolled back, happened, occurred, broke, went, met, ran, bought, sold, flew,"
        "drove, took, saw, got, came, told, spoke, wrote, gave, spent, lost, won, began, fell, found, let me,"
        "i ve, i m going, i m checking, now i, done, root cause, we had, i had, meeting, appointment, committed,"
        "fixed, pushed, landed",
        1: "was, were, had, did, now, just, still, i ll, i m, failed, added, removed, updated, passed, completed",
    },
    "semantic": {
        4: "architecture, consists of, is defined as, stands for, refers to, is responsible for, composed of,"
        "capital of, adr, explain, what is, what are, why is, why are, why do, why does, why would, how does,"
        "what about",
        2: "is a, is an, is the, are the, means, uses, stores, contains, provides, supports, depends on, overview,"
        "design, component*, schema, layer*, definition, located, lives in, live in, handles, exposes, owns,"
        "allows, ensures, communicate*, talks to, decided, chose, prefer*, specification, difference, runs on",
        1: "is, are, has, returns, requires, defines, represents, interface, module*, service*, protocol, default,"
        "because, each, which, only, does, doesn t",
    },
    "procedural": {
        5: "runbook, playbook, how to, how do i, how can i, how do we, how we do, step 1, step one, step by step,"
        "checklist, recipe, preheat, tutorial, follow these, procedure",
        3: "steps, instructions, prerequisites, step 2, step 3, then run, first run, by running, to install,"
        "to deploy, to set up, setting up, to reset, to rotate, to restart, from now on, troubleshooting",
        2: "make sure, be sure, you need, you can, install, repeat, stir, bake, click, workflow, usage",
        1: "first, then, next, finally, run, before, until, must, ensure, do not, verify, configure, always, never",
    },
    "emotional": {
        6: "frustrat*, annoy*, angry, furious, hate, i love, love it, love this, love how, loved, loving, thrilled,"
        "excited, delighted, proud, grateful, sad, upset, anxious, worried, scared, afraid, nervous, stressed,"
        "stressful, overwhelmed, disappoint*, relieved, lonely, heartbroken, devastated, embarrass*, ashamed,"
        "burned out, burnt out, fed up, sick of, tired of, so happy, m happy, really happy, very happy, am happy,"
        "unhappy, me happy, i miss, depress*, miserable, dread*, terrified, ugh, wtf, fuck*, me crazy, me nuts,"
        "m exhausted, so glad, m glad, can t wait, can t stand, infuriat*, overjoyed, ecstatic, cried, crying,"
        "jealous, gutted, irritat*, worrying, a relief, over the moon, up the wall, morale, guilty, shaken,"
        "unmotivated, resent*, grief, grieving, really pleased, so pleased, m pleased, it hurt, best day, worst day",
        4: "i feel, i felt, feeling, thank you, thanks, awesome, amazing, wonderful, fantastic, awful, terrible,"
        "horrible, damn, shit, sucks, joy, enjoy*, great job, great work, well done, nightmare, exhausting,"
        "hopeless, brilliant",
        2: "happy, glad, love, sorry, stupid, wow, felt, exhausted, beautiful",
        -4: "i feel like, thanks to",
    },
    "reflective": {
        7: "lesson*, hindsight, in retrospect, looking back, takeaway*, i learned, we learned, ve learned,"
        "have learned, learnt, taught me, taught us, next time, should have, shouldn t have, retrospective,"
        "on reflection, reflecting on, note to self, rule of thumb, do differently, the hard way,"
        "come to realize, come to realise, learned that, retro, the moral, i wish i, i wish we, if i could do,"
        "i took from, i took away, key insight",
        5: "i realized, i realised, we realized, we realised, ve realized, ve realised, i tend to, we tend to,"
        "tends to, ve noticed, i notice, a pattern, recurring, keep making, we keep, i keep, insight, learnings,"
        "pays off, my mistake, went well, the pattern is, every time we, every time i, whenever we, whenever i,"
        "i realize, i realise, the more i, better when, best when, we consistently, i consistently, have always,"
        "a mistake, common thread",
        2: "tend to, turns out, come down to, comes down to, mistake*,"
        "in general, over time, usually, underestimat*, habit*, in the future,"
        "realiz*, realis*, principle, trade off*, tradeoff*",
    },
}

COMMANDS = (
    "acknowledge add announce apply approve ask attach avoid boil build bump charge check choose chop click "
    "clone close configure confirm connect copy create cut delete deploy disable download drain drop edit "
    "enable enter escalate export fill flush follow generate give go hold insert install keep launch make "
    "merge mix mount notify open paste place pour press promote pull push put reboot rebuild redeploy "
    "reload remove replace rerun reset restart restore revert revoke rinse roll rotate run save scale "
    "select send set sign simmer soak ssh start stop switch tag take tell try turn unplug update upgrade "
    "upload use verify wait watch whisk write "
)
"""Verbs that open a step."""


_WORDS_ONLY = bytes(
    ord(c.lower()) if c.isascii() and (c.isalnum() or c == "_") else 32 for c in map(chr, range(256))
)
_WEIGHTS = [
    (f" {cue.strip()} ".replace("* ", "").encode(), room, weight)
    for room, by_weight in CUES.items()
    for weight, cues in by_weight.items()
    for cue in cues.split(",")
]
_find_cues = finder([cue for cue, _, _ in _WEIGHTS])
_COMMANDS = frozenset(COMMANDS.split())
_JOINERS = r"(?:(?:and|[Tt]hen|[Ff]irst|[Nn]ext|[Ff]inally|[Aa]lways|[Nn]ever|[Dd]on't|[Dd]o not),? ){0,2}"
# A verb that another verb follows is a noun: "Install is slow".
_CLAUSE_OPENER = re.compile(
    rf"[\n.,:;)][\s*-]{{1,6}}{_JOINERS}([A-Za-z]{{2,11}})[ ,](?!(?:is|are|was|has|of) )"
)
_SHELL_BLOCK = re.compile(r"``` ?(?:bash|sh|shell|zsh|fish|console|powershell|pwsh|cmd)\n")
_REPORTS = re.compile(r"(?i)\b(?:ran|pass(?:ed|es|ing)|verifi\w+|validat\w+|tested|checked|tests?:|checks?:)")
_NUMBERED = re.compile(r"^ {0,3}\d\d?[.)] [*_]*(\w*)", re.MULTILINE)
_PLANS = re.compile(
    r"(?i)\b(?:i['’](?:ll|d|m)|i (?:will|would|need|can)|let me|plan|options?|next|recommend\w*)\b"
)
_LEAD_IN = 100
_PURPOSE = re.compile(r"To [a-z]+[^\n.,:]{0,60}[,:]")
# "Is stored" is present, so "is" outweighs the "ed".
_TENSES = {b"ed ": 1, b"eed ": -1, b" was ": 1, b" were ": 1, b" is ": -2, b" are ": -2, b" be ": -1}
_TITLE = re.compile(r"\s*(?:[^\n]{1,80}(?=\n\s*\S)|[^\n.:]{1,40}: )")
_OPENING_DATE = re.compile(r"\W*\d{4}-\d\d-\d\d")
_TOOL_NAME = re.compile(r"[\w.:-]{2,80}(?:\n[\w.\[\]-]{1,40}: |\n\*\*\* |\Z)")
_find_run_signs = finder([b"FAIL", b"PASS", b" passed", b"WARN", b"ERROR", b"INFO", b"Traceback"])
_AGENT = ("assistant", "thinking")
_SHORT_RESULT = 300
_LONG_TURN = 400
_MAX_READ = 4000
_DOCUMENT_PULL = 14
_HOW_TO = 16

Scores = dict[Room, int]

# What a role's text is when its words do not say: talk reports on the work at hand, a note states facts.
_PRIORS: dict[Role | None, Scores] = {
    None: {"semantic": 1},
    "user": {"episodic": 3},
    "assistant": {"episodic": 4, "emotional": -8, "reflective": -2},
    "thinking": {"episodic": 4, "emotional": -8, "reflective": -2},
    "brief": {"procedural": 4, "emotional": -8},
}


def classify(text: str, role: Role | None) -> Room:
    """The room of a text that stands alone. `role` is None for documents and memories."""
    return classify_drawers([text], role)[0]


def classify_drawers(drawers: Sequence[str], role: Role | None) -> list[Room]:
    """The room of each drawer of one message or document."""
    if role == "tool_call":
        # The call is an event; the drawers after its first hold the content that it writes.
        return ["episodic" if _TOOL_NAME.match(text) else "semantic" for text in drawers]
    if role == "tool_result":
        return ["episodic" if _is_outcome(text, len(drawers) == 1) else "semantic" for text in drawers]
    scored = [_score(text[:_MAX_READ], role) for text in drawers]
    if role is None and drawers:
        _lean_to_document(scored, drawers[0])
    elif role in _AGENT:
        # Agents report in a line or two; at length, they explain or show code.
        for number, scores in enumerate(scored):
            scores["semantic"] += 7 if number else 4 * (len(drawers[0]) > _LONG_TURN)
    return [_best(scores) for scores in scored]


def _best(scores: Scores) -> Room:
    return max(scores, key=scores.__getitem__)


def _is_outcome(text: str, whole: bool) -> bool:
    """Whether a tool's result tells how an action went, rather than what a file holds."""
    if whole and len(text) < _SHORT_RESULT:
        return "\n" not in text.strip() or not ("\t" in text or "→" in text or "{" in text)
    return text.startswith(("Error", "Exit code")) or bool(_find_run_signs(text.encode(errors="replace")))


def _lean_to_document(scored: list[Scores], opening: str) -> None:
    """A runbook's background is still runbook: only a drawer that plainly differs leaves its document's room."""
    if title := _TITLE.match(opening):
        for room, weight in _cues(_words(title[0])):
            scored[0][room] += 3 * weight
    scored[0]["episodic"] += 4 * bool(_OPENING_DATE.match(opening))
    if len(scored) > 1:
        # The opening says what a document is, so it counts as much as all the rest.
        room = _best({r: scored[0][r] * len(scored) + sum(scores[r] for scores in scored) for r in ROOMS})
        for scores in scored:
            scores[room] = max(scores[room], 0) + _DOCUMENT_PULL


def _words(text: str) -> bytes:
    return f" {text} ".encode("ascii", "replace").translate(_WORDS_ONLY)


def _cues(words: bytes) -> list[tuple[Room, int]]:
    found = {index for index, _, _ in _find_cues(words)}
    return [_WEIGHTS[index][1:] for index in found]


def _shows_code(text: str, role: Role | None) -> bool:
    """Users paste errors and runbooks fence commands, so neither counts."""
    if role is None:
        return text.count("\n    ") + text.count("\n\t") > 2 and text.count("(") + text.count("=") > 4
    return role in _AGENT and ("```" in text or text.count("\n    ") > 2)


def _shows_how(text: str) -> bool:
    """Whether an agent gives commands or steps to follow, rather than those that it ran or means to take."""

    def lead_in(found: re.Match[str]) -> str:
        return text[max(found.start() - _LEAD_IN, 0) : found.start()].rstrip()

    if "```" in text and any(
        not _REPORTS.search(lead_in(block).rpartition("\n")[2]) for block in _SHELL_BLOCK.finditer(text)
    ):
        return True
    items = list(_NUMBERED.finditer(text)) if "\n2" in text else []
    steps = sum(item[1].lower() in _COMMANDS for item in items)
    return steps >= max(2, len(items) / 2) and not _PLANS.search(lead_in(items[0]))


def _pastness(words: bytes) -> int:
    """How far the past tense outweighs the present, from -4 to 4."""
    return max(-4, min(sum(words.count(mark) * weight for mark, weight in _TENSES.items()), 4))


def _score(text: str, role: Role | None) -> Scores:
    scores = dict.fromkeys(ROOMS, 0) | _PRIORS[role]
    words = _words(text)
    for room, weight in _cues(words):
        scores[room] += weight
    if role == "assistant" and _shows_how(text):
        scores["procedural"] += _HOW_TO
        return scores
    if _shows_code(text, role):
        scores["semantic"] += 8
        return scores
    steps = [word.lower() in _COMMANDS for word in _CLAUSE_OPENER.findall(f". {text}")]
    if role is None:
        # In a note an order is an instruction; in talk, it is the task of the moment.
        scores["procedural"] += 3 * (sum(steps) + text.count("\n$ "))
        scores["episodic"] += 2 * _pastness(words)
    else:
        scores["semantic"] += role == "user" and text.rstrip().endswith("?")
        scores["procedural"] += 2 * max(sum(steps) - 1, 0)
    scores["procedural"] += 4 * bool(_PURPOSE.match(text))
    return scores
