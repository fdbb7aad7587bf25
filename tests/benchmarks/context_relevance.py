"""How often related prompts get their passage from `context`, and unrelated ones get anything.

Run it against a daemon that has recorded some logs: python -m tests.benchmarks.context_relevance PROMPTS

Each line of PROMPTS is a JSON object with `prompt`, `wing`, `kind` and `half` ("tuning" or "held-out"). If
its kind is "related", it also has the `session` and `time` of the message that it was written for.
"""

import json
import statistics
import sys
from collections import defaultdict
from pathlib import Path

from tallboy import wire


def outcomes(daemon, case, wing):
    params = {"query": case["prompt"], "wing": wing, "layers": ["L2", "L3"], "preview": True}
    block = daemon.call("context", params)
    found = {"anything": bool(block["ids"]), "tokens": block["tokens"]}
    if case["kind"] == "related":
        items = [daemon.call("get", {"id": id}) for id in block["ids"]]
        times = [item["time"] for item in items if item["session"] == case["session"] and item["role"]]
        found |= {"its message": case["time"] in times, "its session": bool(times)}
    return found


def main(prompts):
    daemon, results = wire.Connection(timeout=600), defaultdict(list)
    daemon.call("sync", {"embeddings": True})
    for line in Path(prompts).read_text().splitlines():
        case = json.loads(line)
        for reach, wing in ("its wing", case["wing"]), ("all wings", None):
            results[case["half"], case["kind"], reach].append(outcomes(daemon, case, wing))
    for key, found in sorted(results.items()):
        tokens = statistics.median(each.pop("tokens") for each in found)
        counts = ", ".join(f"{name} {sum(each[name] for each in found)}" for name in found[0])
        print(f"{', '.join(key):32} of {len(found)}: {counts}; median {tokens:.0f} tokens")


if __name__ == "__main__":
    main(*sys.argv[1:])
