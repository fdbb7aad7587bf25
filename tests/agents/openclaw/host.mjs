// Stands in for OpenClaw: loads the plugin, runs the steps given on standard input and prints their results.

import fs from "node:fs";
import { pathToFileURL } from "node:url";

const { config, parents, ctx, steps } = JSON.parse(fs.readFileSync(0, "utf8"));
const hooks = {};
const tools = {};
const plugin = (await import(pathToFileURL(process.argv[2]))).default;
plugin.register({
  pluginConfig: config,
  runtime: { agent: { session: { getSessionEntry: ({ sessionKey }) => ({ spawnedBy: parents[sessionKey] }) } } },
  on: (name, handler) => (hooks[name] = handler),
  registerTool: (factory, { name }) => (tools[name] = factory(ctx)),
});

const results = [];
for (const [name, given] of steps) {
  if (name === "tools") results.push(tools);
  else results.push(await (name in hooks ? hooks[name](given, ctx) : tools[name].execute("call", given)));
}
console.log(JSON.stringify(results));
