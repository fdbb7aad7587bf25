// One JSON-RPC call to the daemon, over a connection of its own.

import fs from "node:fs";
import net from "node:net";
import os from "node:os";
import path from "node:path";

const TIMEOUT_MS = 850;
const MAX_REPLY_CHARACTERS = 32 * 1024 * 1024;
const MAX_ADDRESS_BYTES = 103;

/** The daemon is absent, hung or not itself, as opposed to refusing one call. */
export class Unavailable extends Error {}

export function call(config, method, params) {
  return new Promise((resolve, reject) => {
    const { address, release } = addressOf(socketFile(config));
    const connection = net.createConnection({ path: address });
    const fail = (why) => {
      reject(new Unavailable(why));
      connection.destroy();
    };
    const timer = setTimeout(fail, config.timeoutMs ?? TIMEOUT_MS, "the daemon did not answer in time");
    let received = "";

    connection.setEncoding("utf8");
    connection.on("error", (error) => fail(`no daemon answers (${error.code})`));
    connection.on("close", () => {
      clearTimeout(timer);
      release();
      fail("the daemon closed the connection");
    });
    connection.on("data", (piece) => {
      received += piece;
      if (received.length > MAX_REPLY_CHARACTERS) return fail("the reply is too long");
      if (!piece.includes("\n")) return;
      resultOf(received.slice(0, received.indexOf("\n")))
        .then(resolve, reject)
        .finally(() => connection.destroy());
    });
    connection.write(`${JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }, wellFormed)}\n`);
  });
}

/** The result in a reply, or its error thrown. */
async function resultOf(line) {
  const reply = parse(line);
  if (typeof reply?.error?.message === "string") throw new Error(reply.error.message);
  if (reply?.result instanceof Object) return reply.result;
  throw new Unavailable("what answers on the socket is not a Tallboy daemon");
}

function parse(line) {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

/** Cutting a string can split a surrogate pair, and half a pair is not valid in a request. */
function wellFormed(_name, value) {
  return typeof value === "string" ? Buffer.from(value).toString() : value;
}

/** The same choice as shared/tallboy/paths.py makes. */
function socketFile(config) {
  const { TALLBOY_SOCKET, TALLBOY_HOME, XDG_DATA_HOME } = process.env;
  const usual = process.platform === "darwin" ? "~/Library/Application Support" : "~/.local/share";
  const data = XDG_DATA_HOME?.trim() ?? "";
  const folder = TALLBOY_HOME || path.join(path.isAbsolute(data) ? data : usual, "tallboy");
  const file = config.socket || TALLBOY_SOCKET || path.join(folder, "tallboy.sock");
  return path.resolve(file.replace(/^~(?=\/|$)/, () => os.homedir()));
}

/** A path too long for a socket address is reached through a descriptor of its folder. */
function addressOf(file) {
  const folder = path.dirname(file);
  if (Buffer.byteLength(file) <= MAX_ADDRESS_BYTES || !fs.existsSync(folder)) {
    return { address: file, release() {} };
  }
  const descriptor = fs.openSync(folder, "r");
  return {
    address: `/proc/self/fd/${descriptor}/${path.basename(file)}`,
    release: () => fs.closeSync(descriptor),
  };
}
