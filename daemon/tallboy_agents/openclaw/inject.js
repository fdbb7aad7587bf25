// The block of memory that goes before each prompt.

import { callerFor, isIncognito, WING } from "./caller.js";
import { loadedFiles } from "./workspace.js";

const MAX_QUERY_CHARACTERS = 4000;
// What OpenClaw puts before a message would drown the user's own words in a search.
const METADATA = /^[^\n]{0,200}(?:\(untrusted[^\n]{0,80}\)|⟦openclaw:ctx⟧)[^\n]{0,200}\n```json\n.*?\n```\s*/s;
const STAMP = /^\[\w{3} \d{4}-\d\d-\d\d \d\d:\d\d[^\]\n]{0,40}\]\s*/;
const SUBAGENT_BRIEF = /^\[Subagent Context\].*?\n\[Subagent Task\]\n+|\n+Begin\. Execute the assigned [^\n]*$/gs;

/** Never fails: without the daemon, the turn goes on without memory. */
export async function inject(api, event, ctx) {
  if (ctx.trigger === "heartbeat") return undefined;
  try {
    const block = await callerFor(api, ctx)("context", {
      query: queryOf(event),
      wing: WING,
      session: ctx.sessionId || undefined,
      max_tokens: api.pluginConfig?.maxContextTokens,
      loaded: await loadedFiles(ctx, api.config),
      transient: true,
      preview: isIncognito(ctx),
    });
    // Not the system prompt: history must not speak with its authority, nor spoil its cache.
    return typeof block.text === "string" && block.text ? { prependContext: block.text } : undefined;
  } catch (error) {
    api.logger?.debug?.(`tallboy: no memory for this turn: ${error.message}`);
    return undefined;
  }
}

function queryOf(event) {
  let text = [event?.currentUserMessage, event?.prompt].find((given) => typeof given === "string") ?? "";
  for (let before; before !== text; ) {
    before = text;
    text = text.trimStart().replace(STAMP, "").replace(METADATA, "");
  }
  return bounded(text.replace(SUBAGENT_BRIEF, "")) || undefined;
}

/** The question comes before a long paste, or after it. */
function bounded(text) {
  const half = MAX_QUERY_CHARACTERS / 2;
  return text.length > MAX_QUERY_CHARACTERS ? `${text.slice(0, half)}\n${text.slice(-half)}` : text;
}
