"""Every agent and log format, declared once. Hooks read this before every prompt, so it imports nothing."""

VS_CODE = ("Code", "Code - Insiders", "VSCodium")
EDITORS = (*VS_CODE, "Cursor", "Windsurf", "Kiro")
"""An extension runs in any of them."""


class Hooks:
    """The events at which an agent lets `tallboy hook` add context."""

    def __init__(
        self,
        file: str,
        start: str = "SessionStart",
        prompt: str = "UserPromptSubmit",
        *,
        reply: str = "hookSpecificOutput",
        borrows: tuple[str, ...] = (),
    ) -> None:
        self.file = file
        """Where they are set, from the agent's folder."""
        self.start, self.prompt = start, prompt
        """Empty if the agent has no such event, or takes no context from it."""
        self.reply = reply
        """The key under which it expects the context. Empty for plain text."""
        self.borrows = borrows
        """The agents whose hooks it runs as well."""


class Agent:
    """A plain class, since `dataclasses` and `typing` are slow to import."""

    def __init__(
        self,
        name: str,
        source: str,
        variables: tuple[str, ...] = (),
        *,
        folder: str = "",
        hooks: Hooks | None = None,
        instructions: tuple[str, ...] = (),
        reopen: str = "",
        internal: bool = False,
    ) -> None:
        self.name = name
        self.source = source
        """The module and class that read its logs, below `tallboy_daemon.sources.formats`."""
        self.variables = variables
        """Those that move its logs. A daemon that runs as a service is given them."""
        self.folder = folder
        """Where it keeps its settings: of the places between `|`, the first whose variable is set."""
        self.hooks = hooks
        self.instructions = instructions
        """The files that it loads from a project by itself."""
        self.reopen = reopen
        """The command that reopens one of its sessions, with `{}` for the id."""
        self.internal = internal
        """A second format of another agent, which users never name."""


# A file is in the first format that recognises it, so an agent comes before a relative whose records it writes.
AGENTS = (
    Agent(
        "claude-code",
        "claude_code.ClaudeCode",
        ("CLAUDE_CONFIG_DIR",),
        folder="$CLAUDE_CONFIG_DIR|~/.claude",
        hooks=Hooks("settings.json"),
        instructions=("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md"),
        reopen="claude --resume {}",
    ),
    Agent(
        "codex",
        "codex.Codex",
        ("CODEX_HOME",),
        folder="$CODEX_HOME|~/.codex",
        hooks=Hooks("hooks.json"),
        instructions=("AGENTS.md", "AGENTS.override.md"),
        reopen="codex resume {}",
    ),
    Agent(
        "gemini-cli",
        "gemini_cli.Gemini",
        ("GEMINI_CLI_HOME",),
        folder="$GEMINI_CLI_HOME/.gemini|~/.gemini",
        hooks=Hooks("settings.json", prompt="BeforeAgent"),
        instructions=("GEMINI.md",),
        reopen="gemini --resume {}",
    ),
    Agent("openclaw", "openclaw.OpenClaw", ("OPENCLAW_HOME", "OPENCLAW_STATE_DIR")),
    Agent(
        "pi",
        "pi.Pi",
        ("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR"),
        folder="$PI_CODING_AGENT_DIR|~/.pi/agent",
        reopen="pi --session {}",
    ),
    Agent(
        "cursor",
        "cursor.CursorEditor",
        ("CURSOR_CONFIG_DIR", "XDG_CONFIG_HOME"),
        folder="~/.cursor",
        hooks=Hooks("hooks.json", "sessionStart", "", reply="additional_context", borrows=("claude-code",)),
        instructions=("AGENTS.md",),
    ),
    Agent(
        "copilot-chat",
        "copilot_chat.CopilotChat",
        ("XDG_CONFIG_HOME",),
        folder="~/.copilot",
        hooks=Hooks("hooks/tallboy-chat.json", borrows=("copilot-cli", "claude-code")),
    ),
    Agent("roo-code", "roo_code.RooCode", ("XDG_CONFIG_HOME",), folder="~/.roo"),
    Agent(
        "kilo-code",
        "kilo_code.KiloCode",
        ("KILO_DB", "XDG_DATA_HOME", "XDG_CONFIG_HOME"),
        folder="$XDG_CONFIG_HOME/kilo|~/.config/kilo",
    ),
    Agent(
        "cline",
        "cline.Cline",
        ("CLINE_DIR", "CLINE_DATA_DIR", "CLINE_SESSION_DATA_DIR", "XDG_CONFIG_HOME"),
        folder="$CLINE_DIR|~/.cline",
    ),
    Agent(
        "kiro",
        "kiro.Kiro",
        ("KIRO_HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"),
        folder="$KIRO_HOME|~/.kiro",
        hooks=Hooks("hooks/tallboy.json", reply=""),
    ),
    Agent(
        "continue",
        "continue_dev.Continue",
        ("CONTINUE_GLOBAL_DIR",),
        folder="$CONTINUE_GLOBAL_DIR|~/.continue",
        hooks=Hooks("settings.json", borrows=("claude-code",)),
    ),
    Agent("zed", "zed.Zed", ("XDG_DATA_HOME",), folder="$XDG_CONFIG_HOME/zed|~/.config/zed"),
    Agent(
        "copilot-cli",
        "copilot_cli.Copilot",
        ("COPILOT_HOME",),
        folder="$COPILOT_HOME|~/.copilot",
        hooks=Hooks("hooks/tallboy.json", reply="additionalContext", borrows=("copilot-chat", "claude-code")),
        instructions=("AGENTS.md",),
        reopen="copilot --resume={}",
    ),
    Agent(
        "opencode",
        "opencode.OpenCode",
        ("XDG_DATA_HOME", "OPENCODE_DB"),
        folder="$XDG_CONFIG_HOME/opencode|~/.config/opencode",
        reopen="opencode --session {}",
    ),
    Agent(
        "qwen-code",
        "qwen_code.QwenCode",
        ("QWEN_HOME", "QWEN_RUNTIME_DIR"),
        folder="$QWEN_HOME|~/.qwen",
        hooks=Hooks("settings.json"),
        instructions=("QWEN.md", "AGENTS.md"),
        reopen="qwen --resume {}",
    ),
    Agent(
        "goose",
        "goose.Goose",
        ("XDG_DATA_HOME", "GOOSE_PATH_ROOT"),
        folder="$GOOSE_PATH_ROOT/config|$XDG_CONFIG_HOME/goose|~/.config/goose",
        reopen="goose session --resume --session-id {}",
    ),
    Agent(
        "hermes",
        "hermes.Hermes",
        ("HERMES_HOME",),
        folder="$HERMES_HOME|~/.hermes",
        hooks=Hooks("config.yaml", "", "pre_llm_call", reply="context"),
        reopen="hermes --resume {}",
    ),
    Agent(
        "droid",
        "droid.Droid",
        ("FACTORY_DIR",),
        folder="~/.factory",
        hooks=Hooks("hooks.json"),
        instructions=("AGENTS.md",),
        reopen="droid --resume {}",
    ),
    Agent(
        "amp",
        "amp.Amp",
        ("XDG_DATA_HOME",),
        folder="$XDG_CONFIG_HOME/amp|~/.config/amp",
        reopen="amp threads continue {}",
    ),
    Agent(
        "kimi-cli",
        "kimi_cli.KimiCli",
        ("KIMI_CODE_HOME", "KIMI_SHARE_DIR"),
        folder="$KIMI_CODE_HOME|~/.kimi-code",
        hooks=Hooks("config.toml", "", reply=""),
        instructions=("AGENTS.md",),
    ),
    Agent(
        "crush",
        "crush.Crush",
        ("XDG_DATA_HOME", "CRUSH_GLOBAL_DATA"),
        folder="$XDG_CONFIG_HOME/crush|~/.config/crush",
    ),
    Agent(
        "antigravity",
        "antigravity.Antigravity",
        folder="~/.gemini/config",
        hooks=Hooks("hooks.json", "PreInvocation", "", reply="injectSteps"),
    ),
    Agent("mistral-vibe", "mistral_vibe.MistralVibe", ("VIBE_HOME",), folder="$VIBE_HOME|~/.vibe"),
    Agent("chatgpt-export", "chatgpt_export.ChatGptExport"),
    Agent("claude-ai-export", "claude_ai_export.ClaudeAiExport"),
    Agent("vibecli", "vibecli.VibeCli", folder="~/.vibecli"),
    Agent("aider", "aider.Aider"),
    # The formats that take almost anything come last.
    Agent("vibecli-text", "text.VibeCliText", internal=True),
    Agent("jsonl", "jsonl.GenericJsonl"),
    Agent("text", "text.PlainText"),
)
