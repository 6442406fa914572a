// Leads from a file that tsc wrote back to the TypeScript that a person wrote.
"use strict";

const { existsSync, readFileSync } = require("node:fs");
const { SourceMap } = require("node:module");
const path = require("node:path");

const OUTPUT_FOLDER = /^\.?(dist|build|out|lib|compiled|tmp)\b/;

/** @typedef {{path: string, lineOf: (line: number) => number | undefined}} Original */

/** @param {string} file @returns {Original | undefined} */
function bySourceMap(file) {
  try {
    const address = /\n\/\/# sourceMappingURL=(.+)\s*$/.exec(readFileSync(file, "utf8"))?.[1];
    if (!address) return undefined;
    const isInline = address.startsWith("data:");
    const mapFile = isInline ? file : path.resolve(path.dirname(file), address);
    const payload = JSON.parse(String(isInline ? Buffer.from(address.split(",")[1], "base64") : readFileSync(mapFile)));
    const source = path.resolve(path.dirname(mapFile), payload.sourceRoot ?? "", payload.sources[0]);
    if (payload.sources.length !== 1 || !existsSync(source)) return undefined;
    const map = new SourceMap(payload);
    const lineOf = (/** @type {number} */ line) => {
      const entry = map.findEntry(line - 1, Number.MAX_SAFE_INTEGER);
      return "originalLine" in entry ? entry.originalLine + 1 : undefined;
    };
    return { path: source, lineOf };
  } catch {
    return undefined;
  }
}

/** Where it would be without its output folder. @param {string} file @param {string} checkout */
function byName(file, checkout) {
  const parts = path.relative(checkout, file).replace(/js$/, "ts").split("/");
  const output = parts.slice(0, -1).findIndex((part) => OUTPUT_FOLDER.test(part));
  const moved = (/** @type {string} */ folder) => parts.map((part, index) => (index === output ? folder : part));
  // Two files of one name in a folder of sources may both be written by hand.
  if (output < 0) return undefined;
  const candidates = ["", "src", "test", "tests"].map(moved);
  const source = candidates.map((candidate) => path.join(checkout, ...candidate)).find((found) => existsSync(found));
  return source ? { path: source, lineOf: () => undefined } : undefined;
}

/** @param {string} file Its real path. @param {string} checkout @returns {Original} */
function originalOf(file, checkout) {
  const mayBeCompiled = /\.[cm]?js$/.test(file) && file.startsWith(`${checkout}/`) && !file.includes("/node_modules/");
  return (mayBeCompiled && (bySourceMap(file) ?? byName(file, checkout))) || { path: file, lineOf: (line) => line };
}

module.exports = { originalOf };
