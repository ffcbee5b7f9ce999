// Builds dist/: the JavaScript, its types, and the native module for this platform.
// TERSELY_CARGO_FLAGS stands in place of `--release`.

import { execFileSync, execSync } from "node:child_process";
import { copyFileSync, existsSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL(".", import.meta.url)));
// `npm pack` prints its file's name on stdout, which scripts read.
const aside = { stdio: ["ignore", 2, 2] };

rmSync("dist", { recursive: true, force: true });
if (!existsSync("node_modules/typescript")) execSync("npm ci --include=dev --ignore-scripts --no-audit --no-fund --no-dry-run", aside);
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc"], aside);

const flags = (process.env.TERSELY_CARGO_FLAGS ?? "--release").split(" ").filter(Boolean);
const cargo = ["build", "--locked", "--lib", "--package", "tersely-node", "--message-format", "json-render-diagnostics", ...flags];
const messages = execFileSync("cargo", cargo, { cwd: "../..", stdio: ["ignore", "pipe", 2], encoding: "utf8", maxBuffer: Infinity });
const built = messages.trim().split("\n").map((line) => JSON.parse(line));
const { platform } = await import("./dist/platform.js");
const { filenames } = built.find((message) => message.target?.name === "tersely_node");
copyFileSync(filenames.find((name) => /\.(so|dylib|dll)$/.test(name)), `dist/tersely.${platform}.node`);
copyFileSync("../../LICENSE", "dist/LICENSE");
