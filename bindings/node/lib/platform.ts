// Where the native module for this machine is.

import { existsSync } from "node:fs";
import { join } from "node:path";

const ABI: Partial<Record<string, string>> = { linux: "-gnu", win32: "-msvc" };

/** As napi-rs names platforms, such as `linux-x64-gnu`. */
export const platform = `${process.platform}-${process.arch}${ABI[process.platform] ?? ""}`;

/** A package that was built from source holds the module. A released one depends on a package for each platform. */
export function nativeModule(): string {
  const own = join(__dirname, `tersely.${platform}.node`);
  if (existsSync(own)) return own;
  try {
    return require.resolve(`tersely-${platform}`);
  } catch (cause) {
    const hint = `install the package tersely-${platform}, or build from source with \`npm pack\` in bindings/node`;
    throw new Error(`tersely has no native module for ${platform}; ${hint}`, { cause });
  }
}
