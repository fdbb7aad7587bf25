// Who is calling. The plugin only passes on OpenClaw's session keys; the daemon decides whose they are.

import os from "node:os";

import { call } from "./daemon.js";

export const WING = "openclaw";
const MAX_GENERATIONS = 16;

/** A function that calls the daemon on behalf of the session in `ctx`. */
export function callerFor(api, ctx) {
  return async (method, params) =>
    call(api.pluginConfig ?? {}, method, {
      ...params,
      session_keys: sessionKeys(api, ctx.sessionKey),
      cwd: ctx.workspaceDir || os.homedir(),
      client: "openclaw",
    });
}

/** An incognito thread must leave nothing on disk, not even a query in the audit log. */
export function isIncognito(ctx) {
  return /:incognito-[^:]+$/.test(ctx.sessionKey ?? "");
}

/** The session's key, then the key of each session that spawned it. */
function sessionKeys(api, key) {
  const keys = [];
  while (key && !keys.includes(key) && keys.length < MAX_GENERATIONS) {
    keys.push(key);
    key = parentOf(api, key);
  }
  return keys;
}

function parentOf(api, sessionKey) {
  const agentId = /^agent:([^:]+):/.exec(sessionKey)?.[1];
  try {
    return api.runtime?.agent?.session?.getSessionEntry?.({ agentId, sessionKey })?.spawnedBy;
  } catch (error) {
    // Safe: to the daemon, a subagent without a parent is a stranger.
    api.logger?.debug?.(`tallboy: cannot look up a session's parent: ${error.message}`);
    return undefined;
  }
}
