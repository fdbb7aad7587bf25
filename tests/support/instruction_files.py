"""Homes with instruction files. Each layout has those that Claude Code loads at its start, then the others."""

import re

MEMORY = ".claude/projects/{project}/memory"
LAYOUTS = {
    "own-files": (
        {
            "shop/CLAUDE.md": "Read @till/style.txt and @outside.md first.",
            "shop/till/style.txt": "Short lines.",
            "shop/till/CLAUDE.local.md": "Mine.\n\n```\n@fenced.md\n```\n\n<!-- @hidden.md -->\n",
            "shop/.claude/rules/deep/tests.md": "---\ndescription: tests\n---\npaths: are tested too.",
            ".claude/rules/tone.md": "Be plain.",
            f"{MEMORY}/MEMORY.md": "The till is slow.",
        },
        {
            "shop/AGENTS.md": "For others.",
            "shop/outside.md": "Needs approval.",
            "shop/till/fenced.md": "An example.",
            "shop/till/hidden.md": "Commented out.",
            "shop/.claude/rules/sql.md": "---\npaths:\n  - '*.sql'\n---\nUpper case.",
            ".claude/CLAUDE.local.md": "Never read.",
            f"{MEMORY}/till.md": "On demand.",
        },
    ),
    "agents-md": (
        {
            "shop/AGENTS.md": "Run make.",
            "shop/till/AGENTS.md": "Round down.",
            ".claude/CLAUDE.md": "Be kind, as in @~/manners.md",
            "manners.md": "Say please.",
        },
        {"shop/till/deeper/AGENTS.md": "Not yet."},
    ),
}


def lay_out(home, layout):
    """Returns the working directory, and the paths of the files that are loaded there."""
    (home / "shop/.git").mkdir(parents=True, exist_ok=True)
    loaded, others = LAYOUTS[layout]
    project = re.sub(r"\W|_", "-", str(home / "shop"))
    paths = {name: home / name.format(project=project) for name in loaded | others}
    for name, text in (loaded | others).items():
        paths[name].parent.mkdir(parents=True, exist_ok=True)
        paths[name].write_text(text)
    return home / "shop/till", {str(paths[name]) for name in loaded}
