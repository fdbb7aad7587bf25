"""The words and phrases that speak for each room, by weight.

Commas separate cues. A cue matches whole words, whatever their case; one that ends in `*` matches any ending.
"""

from tallboy.words import Room

CUES: dict[Room, dict[int, str]] = {
    "episodic": {
        4: "incident, outage, yesterday, last night, this morning, this afternoon, went down, timeline, postmortem,"
        "post mortem, last week, last month, last weekend, last year, last summer, on monday, on tuesday,"
        "on wednesday, on thursday, on friday, on saturday, on sunday, last monday, last tuesday, last wednesday,"
        "last thursday, last friday, last saturday, last sunday, ago, rolled back, paged",
        2: "today, tonight, happened, occurred, utc, crashed, failed, broke, went, met, visited, attended, deployed,"
        "shipped, released, merged, pushed, committed, fixed, resolved, restored, recovered, reverted, restarted,"
        "ran, added, removed, updated, finished, completed, passed, started, spiked, arrived, bought, flew, took,"
        "saw, got, came, told, found, let me, i ll, i ve, i m going, i m checking, now i, done, root cause,"
        "we had, i had, meeting",
        1: "was, were, had, did, now, just, changed, created, moved, noticed, reported, caused, confirmed, verified,"
        "still",
    },
    "semantic": {
        4: "architecture, consists of, is defined as, stands for, refers to, is responsible for, composed of,"
        "capital of",
        2: "is a, is an, is the, are the, means, uses, stores, contains, provides, supports, depends on, overview,"
        "design, component*, schema, layer*, definition, located, lives in, live in, handles, exposes,"
        "communicate*, what is, talks to, decided, prefer*, specification, difference",
        1: "is, are, has, returns, requires, defines, represents, interface, module*, service*, protocol, default,"
        "because, each, which, only, does, doesn t",
    },
    "procedural": {
        5: "runbook, playbook, how to, how do i, step 1, step one, step by step, checklist, recipe, preheat,"
        "tutorial, follow these, procedure",
        3: "steps, instructions, prerequisites, step 2, step 3, then run, first run, usage, to install, to deploy,"
        "to set up, to reset, to rotate, to restart, from now on",
        2: "make sure, be sure, always, never, you need to, you can, install, repeat, stir, bake, click, workflow",
        1: "first, then, next, finally, run, before, until, must, ensure, do not, verify, configure",
    },
    "emotional": {
        6: "frustrat*, annoy*, angry, furious, hate, i love, love it, love this, love how, loved, loving, thrilled,"
        "excited, delighted, proud, grateful, sad, upset, anxious, worried, scared, afraid, nervous, stressed,"
        "stressful, overwhelmed, disappoint*, relieved, lonely, heartbroken, devastated, embarrass*, ashamed,"
        "burned out, burnt out, fed up, sick of, tired of, so happy, m happy, really happy, very happy, am happy,"
        "unhappy, me happy, i miss, depress*, miserable, dread*, terrified, ugh, wtf, fuck*, me crazy, me nuts,"
        "m exhausted, so glad, m glad, can t wait, can t stand, infuriat*, overjoyed, ecstatic, cried, crying,"
        "jealous",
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
        "come to realize, come to realise",
        5: "i realized, i realised, we realized, we realised, ve realized, ve realised, i tend to, we tend to,"
        "tends to, ve noticed, i notice, a pattern, recurring, keep making, we keep, i keep, insight, learnings,"
        "pays off, my mistake, went well, the pattern is, every time we, every time i, whenever we, whenever i",
        2: "tend to, turns out, mistake*, in general, over time, usually, underestimat*, habit*, in the future,"
        "realiz*, realis*, principle, trade off*, tradeoff*",
    },
}

COMMANDS = (
    "add apply attach boil build check choose click close configure confirm connect copy create delete deploy "
    "disable download drain edit enable enter export go heat hold insert install launch log mix open place "
    "pour press pull push put remove replace restart restore rotate run save scale select set ssh start stop "
    "switch tag take turn type unplug update upload use verify wait whisk "
)
"""Verbs that open a step."""
