// Holds what the stand-in was asked and has answered against GitLab's OpenAPI 3 description.
// `node check.js DESCRIPTION.yaml EXCHANGES`. It fails on a difference, and lists the routes that it could not check.

import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { ROUTES } from "./routes.js";

const [description, exchanges] = process.argv.slice(2).map((path) => readFileSync(path, "utf8"));
const published = parse(description, { maxAliasCount: -1 });

/** @param {any} item @returns {any} */
const resolve = (item) =>
  item?.$ref ? resolve(item.$ref.split("/").slice(1).reduce((/** @type {any} */ at, /** @type {string} */ key) => at[key], published)) : item;

/** @param {any} holder a request's body, or a response */
const schemaOf = (holder) => /** @type {any} */ (Object.values(resolve(holder)?.content ?? {})[0])?.schema;

/** Its parameters may be named otherwise. @param {string} route */
function operation(route) {
  const [method, template] = route.split(" ");
  const shape = (/** @type {string} */ path) => path.replaceAll(/\{\w+\}/g, "{}");
  const paths = Object.keys(published.paths).filter((path) => shape(path) === shape(`/api/v4${template}`));
  return paths.map((path) => published.paths[path][method.toLowerCase()]).find(Boolean);
}

/**
 * In a reply the description says `string` where no type is declared, and does not mark lists. There only names are checked.
 * @param {any} reference @param {any} value @param {string} at @param {boolean} isReply @returns {string[]}
 */
function differences(reference, value, at, isReply) {
  const schema = resolve(reference);
  if (value === null || value === undefined || !schema || (isReply && schema.type === "string")) return [];
  if (Array.isArray(value) && (isReply || schema.items)) return value.flatMap((item) => differences(schema.items ?? schema, item, at, isReply));
  if (schema.type && typeof value !== (schema.type === "integer" ? "number" : schema.type)) return [`${at} is no ${schema.type}`];
  if (schema.enum && !schema.enum.includes(value)) return [`${at} cannot be ${value}`];
  if (!schema.properties) return [];
  const missing = isReply ? [] : (schema.required ?? []).filter((/** @type {string} */ key) => !(key in value));
  const field = (/** @type {string} */ key) =>
    key in schema.properties ? differences(schema.properties[key], value[key], `${at}.${key}`, isReply) : [`${at}.${key} is unknown`];
  return [...missing.map((/** @type {string} */ key) => `${at}.${key} is missing`), ...Object.keys(value).flatMap(field)];
}

/** @param {any} described @param {{route: string, query: Record<string, string>, sent: any, reply: any}} exchange */
function compare(described, { route, query, sent, reply }) {
  const parameters = (described.parameters ?? []).map(resolve).filter((/** @type {any} */ each) => each.in === "query");
  const properties = Object.fromEntries(parameters.map((/** @type {any} */ each) => [each.name, each.schema]));
  // A merge request's reviewers come in pages, though the description does not say so.
  if (route.endsWith("/reviewers")) Object.assign(properties, { page: {}, per_page: {} });
  const typed = Object.entries(query).map(([name, text]) => [name, ["integer", "boolean"].includes(properties[name]?.type) ? JSON.parse(text) : text]);
  const success = Object.entries(described.responses).find(([status]) => status.startsWith("2"))?.[1];
  return [
    ...differences({ properties }, Object.fromEntries(typed), "query", false),
    ...differences(schemaOf(described.requestBody) ?? { properties: {} }, sent, "request", false),
    ...differences(schemaOf(success), reply, "reply", true),
  ];
}

const seen = exchanges.trim().split("\n").map((line) => JSON.parse(line));
let checked = 0;
for (const route of Object.keys(ROUTES)) {
  const described = operation(route);
  const own = seen.filter((exchange) => exchange.route === route);
  if (!described || !own.length) {
    console.log(`${described ? "not called" : "not described"}: ${route}`);
    continue;
  }
  checked++;
  for (const difference of new Set(own.flatMap((exchange) => compare(described, exchange)))) {
    console.log(`DIFFERS: ${route}: ${difference}`);
    process.exitCode = 1;
  }
}
console.log(`Checked ${checked} of ${Object.keys(ROUTES).length} routes.`);
if (!checked) process.exitCode = 1;
