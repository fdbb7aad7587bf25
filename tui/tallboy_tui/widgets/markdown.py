"""Renders a message's Markdown as lines, without hiding any of its text."""

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown
from rich.segment import Segment
from rich.syntax import Syntax
from rich.theme import Theme as RichTheme
from textual.content import Content
from textual.style import Style
from textual.theme import Theme

from tallboy.display import harmless

# HTML and link definitions would vanish from the page, and an entity could spell a control character.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["reference", "entity"])


class _Heading(Heading):
    LEVEL_ALIGN = {}


class _Code(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        surface = console.get_style("markdown.code").bgcolor
        yield Syntax(
            str(self.text).rstrip(),
            self.lexer_name,
            theme=self.theme,
            background_color=surface.name if surface else "default",
            word_wrap=True,
            padding=(0, 1),
        )


class _Message(Markdown):
    elements = Markdown.elements | {"heading_open": _Heading, "fence": _Code, "code_block": _Code}

    def __init__(self, text: str, code_theme: str) -> None:
        super().__init__("", code_theme, hyperlinks=False)
        self.parsed = _PARSER.parse(text)
        for token in self.parsed:
            for child in token.children or ():
                if child.type == "softbreak":  # People mean the line ends they type in a chat.
                    child.type = "hardbreak"


def markdown_lines(text: str, width: int, theme: Theme) -> list[Content]:
    console = Console(width=width, theme=_styles(theme), color_system="truecolor", legacy_windows=False)
    message = _Message(harmless(text), "github-dark" if theme.dark else "xcode")
    lines = [_content(segments) for segments in console.render_lines(message, pad=False)]
    while lines and not lines[0].plain.strip():
        del lines[0]
    return lines


def _styles(theme: Theme) -> RichTheme:
    accent, quiet = ("", "") if theme.ansi else (theme.primary, theme.variables["muted"])
    styles = dict.fromkeys(("h1", "h2", "h3", "h4", "h5", "h6", "table.header"), "bold")
    styles |= dict.fromkeys(("block_quote", "hr", "table.border", "item.bullet", "item.number"), quiet)
    styles |= {"list": "", "code_block": "", "link": accent, "link_url": quiet}
    styles["code"] = "bold" if theme.ansi else f"{accent} on {theme.surface}"
    return RichTheme({f"markdown.{name}": style or "none" for name, style in styles.items()})


def _content(segments: list[Segment]) -> Content:
    return Content.assemble(
        *(
            (harmless(text, one_line=True), Style.from_rich_style(style) if style else "")
            for text, style, _ in segments
        )
    )
