// Tallboy's OpenClaw plugin. It only recalls and stores: the daemon records OpenClaw from its database.

import { inject } from "./inject.js";
import { toolFor, TOOLS } from "./tools.js";

export default {
  id: "tallboy",
  name: "Tallboy",
  // OpenClaw calls this several times a turn, so it has no side effects.
  register(api) {
    api.on("before_prompt_build", (event, ctx) => inject(api, event, ctx ?? {}));
    for (const name of Object.keys(TOOLS)) {
      api.registerTool((ctx) => toolFor(name, api, ctx ?? {}), { name });
    }
  },
};
