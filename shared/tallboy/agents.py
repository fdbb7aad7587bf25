"""Every agent and log format, declared once. Hooks read this before every prompt, so it imports nothing."""


class Agent:
    """A plain class, since `dataclasses` and `typing` are slow to import."""

    def __init__(
        self,
        name: str,
        source: str,
        variables: tuple[str, ...] = (),
        *,
        prompt_event: str = "",
        instructions: tuple[str, ...] = (),
        internal: bool = False,
    ) -> None:
        self.name = name
        self.source = source
        """The module and class that read its logs, below `tallboy_daemon.sources.formats`."""
        self.variables = variables
        """Those that move its logs. A daemon that runs as a service is given them."""
        self.prompt_event = prompt_event
        """What it sends `tallboy hook` before a prompt, if it can."""
        self.instructions = instructions
        """The files that it loads from a project by itself."""
        self.internal = internal
        """A second format of another agent, which users never name."""


# A file is in the first format that recognises it, so an agent comes before a relative whose records it writes.
AGENTS = (
    Agent(
        "claude-code",
        "claude_code.ClaudeCode",
        ("CLAUDE_CONFIG_DIR",),
        prompt_event="UserPromptSubmit",
        instructions=("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md"),
    ),
    Agent(
        "codex",
        "codex.Codex",
        ("CODEX_HOME",),
        prompt_event="UserPromptSubmit",
        instructions=("AGENTS.md", "AGENTS.override.md"),
    ),
    Agent(
        "gemini-cli",
        "gemini_cli.Gemini",
        ("GEMINI_CLI_HOME",),
        prompt_event="BeforeAgent",
        instructions=("GEMINI.md",),
    ),
    Agent("openclaw", "openclaw.OpenClaw", ("OPENCLAW_HOME", "OPENCLAW_STATE_DIR")),
    Agent("pi", "pi.Pi", ("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR")),
    Agent("cursor", "cursor.CursorEditor", ("CURSOR_CONFIG_DIR", "XDG_CONFIG_HOME")),
    Agent("copilot-chat", "copilot_chat.CopilotChat", ("XDG_CONFIG_HOME",)),
    Agent("roo-code", "roo_code.RooCode", ("XDG_CONFIG_HOME",)),
    Agent("kilo-code", "kilo_code.KiloCode", ("KILO_DB", "XDG_DATA_HOME", "XDG_CONFIG_HOME")),
    Agent(
        "cline", "cline.Cline", ("CLINE_DIR", "CLINE_DATA_DIR", "CLINE_SESSION_DATA_DIR", "XDG_CONFIG_HOME")
    ),
    Agent("kiro", "kiro.Kiro", ("KIRO_HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME")),
    Agent("continue", "continue_dev.Continue", ("CONTINUE_GLOBAL_DIR",)),
    Agent("zed", "zed.Zed", ("XDG_DATA_HOME",)),
    Agent("copilot-cli", "copilot_cli.Copilot", ("COPILOT_HOME",)),
    Agent("opencode", "opencode.OpenCode", ("XDG_DATA_HOME", "OPENCODE_DB")),
    Agent("qwen-code", "qwen_code.QwenCode", ("QWEN_HOME", "QWEN_RUNTIME_DIR")),
    Agent("goose", "goose.Goose", ("XDG_DATA_HOME", "GOOSE_PATH_ROOT")),
    Agent("hermes", "hermes.Hermes", ("HERMES_HOME",)),
    Agent("droid", "droid.Droid", ("FACTORY_DIR",)),
    Agent("amp", "amp.Amp", ("XDG_DATA_HOME",)),
    Agent("kimi-cli", "kimi_cli.KimiCli", ("KIMI_CODE_HOME", "KIMI_SHARE_DIR")),
    Agent("crush", "crush.Crush", ("XDG_DATA_HOME", "CRUSH_GLOBAL_DATA")),
    Agent("antigravity", "antigravity.Antigravity"),
    Agent("mistral-vibe", "mistral_vibe.MistralVibe", ("VIBE_HOME",)),
    Agent("chatgpt-export", "chatgpt_export.ChatGptExport"),
    Agent("claude-ai-export", "claude_ai_export.ClaudeAiExport"),
    Agent("vibecli", "vibecli.VibeCli"),
    Agent("aider", "aider.Aider"),
    # The formats that take almost anything come last.
    Agent("vibecli-text", "text.VibeCliText", internal=True),
    Agent("jsonl", "jsonl.GenericJsonl"),
    Agent("text", "text.PlainText"),
)
