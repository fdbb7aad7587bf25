"""The words and phrases that speak for each room, by weight.

Commas separate cues. A cue matches whole words, whatever their case; one that ends in `*` matches any ending.
"""

from tallboy.words import Room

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
