// Deliveries, built on GitHub's published examples.

import { createHmac, randomUUID } from "node:crypto";
import { published } from "./contract.js";

const EXAMPLES = published("webhooks-examples/api.github.com/index.json");

/** @param {any} example @param {any} facts @returns {any} */
function overlay(example, facts) {
  if (!example || !facts || typeof facts !== "object" || Array.isArray(facts)) return facts;
  return { ...example, ...Object.fromEntries(Object.entries(facts).map(([key, value]) => [key, overlay(example[key], value)])) };
}

/**
 * The receiver's status. GitHub never sends a delivery again by itself.
 * @param {import("./repository.js").Repository} repo
 * @param {{event: string, action: string, facts?: any, secret?: string | null, id?: string}} delivery with a null secret it is not signed
 */
export async function deliver(repo, { event, action, facts, secret = repo.webhook?.secret, id = randomUUID() }) {
  if (!repo.webhook) return 0;
  /** @type {any[]} */
  const examples = EXAMPLES.find((/** @type {any} */ each) => each.name === event).examples;
  const example = examples.find((each) => each.action === action) ?? examples[0];
  const body = JSON.stringify(overlay(example, { ...facts, action, repository: repo.describe() }));
  const headers = new Headers({ "content-type": "application/json", "x-github-event": event, "x-github-delivery": id });
  if (typeof secret === "string") headers.set("x-hub-signature-256", `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`);
  const sending = fetch(repo.webhook.url, { method: "POST", headers, body, signal: AbortSignal.timeout(10_000) });
  return sending.then((response) => response.status, () => 0);
}
