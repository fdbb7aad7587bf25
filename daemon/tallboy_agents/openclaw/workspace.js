// The workspace files that OpenClaw puts in the prompt by itself, whose memories it need not be told again.

import fs from "node:fs/promises";
import path from "node:path";

const STUB_MARK = "<!-- tallboy:stub -->";
const SUBAGENT_FILES = ["AGENTS.md"];
const CRON_FILES = [...SUBAGENT_FILES, "SOUL.md", "IDENTITY.md", "USER.md"];
const USUAL_FILES = [...CRON_FILES, "BOOTSTRAP.md", "MEMORY.md"];
const DEFAULT_MAX_CHARACTERS = 20_000;

/** The value of `loaded`. It has no file that is stubbed, or so long that OpenClaw leaves part of it out. */
export async function loadedFiles(ctx, hostConfig) {
  if (!ctx.workspaceDir) return [];
  const limit = hostConfig?.agents?.defaults?.bootstrapMaxChars ?? DEFAULT_MAX_CHARACTERS;
  const files = namesFor(ctx.sessionKey ?? "").map((name) => path.join(ctx.workspaceDir, name));
  const checks = await Promise.allSettled(files.map((file) => realPathIfWhole(file, limit)));
  return checks.map((check) => check.value).filter(Boolean);
}

function namesFor(sessionKey) {
  if (/^(agent:[^:]+:)?subagent:/.test(sessionKey)) return SUBAGENT_FILES;
  return /^(agent:[^:]+:)?cron:/.test(sessionKey) ? CRON_FILES : USUAL_FILES;
}

async function realPathIfWhole(file, limit) {
  const status = await fs.stat(file);
  if (!status.isFile() || status.size > 4 * limit) return undefined;
  const text = await fs.readFile(file, "utf8");
  const isStub = text.replace(/^\uFEFF/, "").split(/\r?\n/).includes(STUB_MARK);
  return isStub || text.length > limit ? undefined : fs.realpath(file);
}
