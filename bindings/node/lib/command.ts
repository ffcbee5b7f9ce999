#!/usr/bin/env node
// The `tersely` command. It runs in this process, so signals and exit statuses need no relay.

import { native } from "./native";

// Node's own handlers would end the process before the command has stopped its children. Removing a last listener removes them.
for (const signal of ["SIGINT", "SIGTERM"] as const) {
  process.on(signal, () => undefined).removeAllListeners(signal);
}

// `tersely install` writes down how to start the command. Windows starts it through npm's shim, not through this file.
const program = process.platform === "win32" ? "tersely" : (process.argv[1] ?? __filename);
process.exit(native.command(["tersely", ...process.argv.slice(2)], program));
