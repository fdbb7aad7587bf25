"""Every tool. Apart from the server, so that `setup` can name them without loading the MCP SDK."""

from tallboy_agents.mcp_server import dali_tools, history_tools, work_tools
from tallboy_agents.mcp_server.tool import Tool

CORE: tuple[type[Tool], ...] = (
    history_tools.SearchHistory,
    history_tools.ReadItem,
    history_tools.GetContext,
    history_tools.LinkItems,
    history_tools.SaveNote,
    work_tools.FindFix,
    work_tools.FindCommand,
    work_tools.FindOrigin,
    work_tools.HandOff,
    work_tools.ListSessions,
)
DECLARED: tuple[type[Tool], ...] = (
    dali_tools.StoreMemory,
    dali_tools.SearchMemory,
    dali_tools.SearchByType,
    dali_tools.GetAuditLog,
    dali_tools.GetSessionSummary,
    dali_tools.ListRecentMemories,
    dali_tools.ForgetMemory,
    *CORE,
)
