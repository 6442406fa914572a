// GitHub's published OpenAPI description: what a request may hold, and what a reply must.

import { readFileSync } from "node:fs";
import { Ajv } from "ajv";
import formats from "ajv-formats";

/** @param {string} path @returns {any} */
export const published = (path) => JSON.parse(readFileSync(new URL(`node_modules/@octokit/${path}`, import.meta.url), "utf8"));

const description = published("openapi/generated/api.github.com.json");
const ajv = new Ajv({ strict: false, validateSchema: false, inlineRefs: false, logger: false, code: { optimize: false } });
formats.default(ajv);

/** @param {any} item @returns {any} */
const resolve = (item) =>
  item?.$ref ? resolve(item.$ref.split("/").slice(1).reduce((/** @type {any} */ at, /** @type {string} */ key) => at[key], description)) : item;

/** @param {any} object @param {(value: any, key: string) => any} change */
const mapValues = (object, change) => Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));

const added = new Set();

/** OpenAPI 3.0's dialect as JSON Schema. @param {any} schema @returns {any} */
function translate(schema) {
  if (typeof schema !== "object") return schema;
  if (schema.$ref) {
    const name = schema.$ref.split("/").at(-1);
    if (!added.has(name)) {
      added.add(name);
      ajv.addSchema(translate(resolve(schema)), name);
    }
    return { $ref: name };
  }
  const { nullable, ...rest } = schema;
  const plain = mapValues(rest, (value, key) => {
    if (key === "properties") return mapValues(value, translate);
    if (["allOf", "anyOf", "oneOf"].includes(key)) return value.map(translate);
    return ["items", "additionalProperties"].includes(key) ? translate(value) : value;
  });
  return nullable ? { anyOf: [{ type: "null" }, plain] } : plain;
}

const validators = new Map();

/** What is wrong with the value, if anything. @param {any} schema @param {any} value */
function fault(schema, value) {
  if (!validators.has(schema)) validators.set(schema, ajv.compile(translate(schema)));
  const validate = validators.get(schema);
  return validate(value) ? undefined : ajv.errorsText(validate.errors);
}

/** @type {Record<string, any>} */
const BLANKS = { "date-time": "2020-01-01T00:00:00Z", uri: "https://github.example/", email: "a@github.example", string: "x", integer: 1, number: 1, boolean: false };

/** The value, with the required fields that the stand-in does not model. @param {any} reference @param {any} value @returns {any} */
function complete(reference, value) {
  const schema = resolve(reference) ?? {};
  if (value === null || (value === undefined && schema.nullable)) return null;
  const choices = schema.oneOf ?? schema.anyOf;
  if (choices) {
    for (const choice of choices) {
      const completed = complete(choice, value);
      if (!fault(choice, completed)) return completed;
    }
    return value;
  }
  if (schema.allOf) return schema.allOf.reduce((/** @type {any} */ sofar, /** @type {any} */ part) => complete(part, sofar), value);
  if (schema.type === "array") return (value ?? []).map((/** @type {any} */ item) => complete(schema.items, item));
  if (schema.type !== "object" && !schema.properties) return value ?? schema.enum?.[0] ?? BLANKS[schema.format] ?? BLANKS[schema.type] ?? null;
  const given = Object.keys(value ?? {}).filter((key) => value[key] !== undefined);
  const keys = new Set([...given, ...(schema.required ?? [])]);
  return Object.fromEntries([...keys].map((key) => [key, complete(schema.properties?.[key], value?.[key])]));
}

export class Operation {
  /** @param {string} route such as `GET /repos/{owner}/{repo}` */
  constructor(route) {
    const [method, template] = route.split(" ");
    this.route = route;
    this.described = description.paths[template][method.toLowerCase()];
    const groups = template.replace(/\{ref\}$/, "(?<ref>.+)").replaceAll(/\{(\w+)\}/g, "(?<$1>[^/]+)");
    this.pattern = new RegExp(`^${method} ${groups}$`);
  }

  /** @param {URLSearchParams} query @param {any} body */
  requestFault(query, body) {
    const parameters = (this.described.parameters ?? []).map(resolve);
    for (const [name, text] of query) {
      const parameter = parameters.find((/** @type {any} */ each) => each.in === "query" && each.name === name);
      const wrong = parameter ? fault(parameter.schema, parameter.schema.type === "integer" ? Number(text) : text) : "is unknown";
      if (wrong) return `the parameter ${name}: ${wrong}`;
    }
    const schema = this.described.requestBody?.content["application/json"].schema;
    const unknown = Object.keys(body ?? {}).find((key) => !resolve(schema)?.properties[key]);
    return unknown ? `the field ${unknown} is unknown` : schema && fault(schema, body ?? {});
  }

  /** @param {any} value @returns {{status: number, body: any, fault?: string}} */
  reply(value) {
    const status = "201" in this.described.responses ? 201 : 200;
    const { schema } = resolve(this.described.responses[status]).content["application/json"];
    const body = complete(schema, value);
    return { status, body, fault: fault(schema, body) };
  }
}
