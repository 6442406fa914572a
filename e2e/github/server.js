// A stand-in for GitHub Enterprise Server: sign-in, permissions, rate limits and failures around the routes.
// Whatever a correct client would never send is kept in the repository's `faults`, on which each test fails.

import { createHash, generateKeyPairSync, verify } from "node:crypto";
import { createServer } from "node:http";
import { setTimeout } from "node:timers/promises";
import { actions } from "./control.js";
import { serveGit } from "./git.js";
import { answerGraphql } from "./graphql.js";
import { BOT, Refusal, Repository, found } from "./repository.js";
import { routes, tokens } from "./routes.js";

/**
 * @typedef {import("node:http").IncomingMessage} Request
 * @typedef {import("./routes.js").Caller} Caller
 * @typedef {{status: number, headers?: Record<string, string>, body?: any}} Reply
 */

const keys = generateKeyPairSync("rsa", { modulusLength: 2048 });
/** @type {Map<string, Repository>} */
const repositories = new Map();

/** It joins its organization, if that was created before. @param {string} name @param {Repository["git"]} [git] */
function add(name, git) {
  const repo = new Repository(name, git);
  const organization = repositories.get(name.split("/")[0]);
  organization?.members.push(Object.assign(repo, { owner: organization }));
  repositories.set(name, repo);
  return repo;
}

/** @param {string} action @param {{repo: string, wish: any}} order */
async function control(action, { repo: name, wish }) {
  if (action === "copy") {
    for (let copy = 1; copy <= wish.times; copy++) add(`${name}-${copy}`, found(repositories.get(name)).git);
    return null;
  }
  if (action !== "create") return (await actions[action](found(repositories.get(name)), wish)) ?? null;
  const repo = add(name).owner;
  const token = `ghp_${repo.id}`;
  tokens.set(token, { repo, login: "machine", isApp: false });
  return { appId: String(repo.id), privateKey: keys.privateKey.export({ type: "pkcs1", format: "pem" }), token };
}

/** @param {string} jwt @returns {Caller | undefined} */
function app(jwt) {
  const [header, payload, signature = ""] = jwt.split(".");
  if (!verify("sha256", Buffer.from(`${header}.${payload}`), keys.publicKey, Buffer.from(signature, "base64url"))) return undefined;
  const { iss, iat, exp } = JSON.parse(Buffer.from(payload, "base64url").toString());
  const repo = [...repositories.values()].find((each) => each.id === Number(iss));
  const second = Date.now() / 1000;
  return repo && iat <= second && second < exp && exp <= second + 600 ? { repo, login: BOT, isApp: true } : undefined;
}

/** @param {Request} request */
async function signIn(request) {
  const [scheme, value = ""] = (request.headers.authorization ?? "").split(" ");
  const token = scheme === "Basic" ? Buffer.from(value, "base64").toString().split(":")[1] : value;
  const caller = tokens.get(token) ?? app(token ?? "");
  if (!caller) throw new Refusal(401, "Bad credentials");
  if (caller.repo.failure === "down") throw new Refusal(503, "Service Unavailable");
  if (caller.repo.failure === "slow") await setTimeout(4000);
  return caller;
}

/** @param {Caller} caller @param {string} needed */
function authorize({ isApp, permissions }, needed) {
  const isJwt = isApp && !permissions;
  if (isJwt !== (needed === "jwt") || (needed === "user" && isApp)) throw new Refusal(403, "The wrong kind of credential", true);
  const [name, level] = needed.split("=");
  if (permissions && level && ![level, "write"].includes(permissions[name])) {
    throw new Refusal(403, "Resource not accessible by integration", false, { "x-accepted-github-permissions": needed });
  }
}

/** @param {Repository} repo @param {boolean} isWrite */
function limit(repo, isWrite) {
  const within = (/** @type {number} */ seconds) => repo.writes.filter((write) => write.at > Date.now() - seconds * 1000).length;
  const isSpent = repo.spent >= 5000 || (isWrite && (within(60) >= 80 || within(3600) >= 500));
  if (isSpent || repo.failure === "limited") throw new Refusal(403, "You have exceeded a secondary rate limit", isSpent, { "retry-after": "3" });
}

/** @param {Request} request @param {Caller} caller @param {URL} url @param {any} body @returns {Reply} */
function answer(request, caller, url, body) {
  const line = `${request.method} ${url.pathname.slice("/api/v3".length)}`;
  const route = routes.find(({ operation }) => operation.pattern.test(line));
  if (!route) throw new Refusal(404, "The stand-in has no such route", true);
  const { operation, permission } = route;
  const path = Object.fromEntries(Object.entries(operation.pattern.exec(line)?.groups ?? {}).map(([key, text]) => [key, decodeURIComponent(text)]));
  const repo = path.repo ? caller.repo.reach(`${path.owner}/${path.repo}`) : caller.repo;
  const wrong = request.headers["user-agent"] ? operation.requestFault(url.searchParams, body) : "it has no User-Agent";
  if (wrong) throw new Refusal(422, wrong, true);
  const isWrite = request.method !== "GET" && permission !== "jwt";
  repo.requests++;
  if (!isWrite && /\/(comments|reviews|events)$/.test(operation.route)) repo.conversationReads++;
  authorize(caller, permission);
  limit(repo, isWrite);
  if (repo.brokenPulls.includes(Number(path.pull_number ?? path.issue_number))) throw new Refusal(500, "Server Error");

  repo.spent++;
  if (isWrite) repo.writes.push({ route: operation.route, at: Date.now() });
  const reply = operation.reply(route.answer({ ...caller, repo, path, query: url.searchParams, body }));
  if (reply.fault) throw new Refusal(500, `The stand-in's own reply is invalid: ${reply.fault}`, true);
  if (isWrite && repo.failure === "lossy" && !repo.lost.includes(operation.route)) {
    repo.lost.push(operation.route);
    throw new Refusal(502, "Bad Gateway");
  }
  // GitHub's hold for one token only.
  const etag = `W/"${createHash("sha1").update(JSON.stringify([request.headers.authorization, reply.body])).digest("hex")}"`;
  if (request.headers["if-none-match"] !== etag) return { ...reply, headers: { etag } };
  repo.spent--;
  return { status: 304, headers: { etag } };
}

// A connection closed for being idle can be reset just as a caller reuses it.
createServer({ keepAliveTimeout: 0 }, async (request, response) => {
  const url = new URL(request.url ?? "", "http://github.example");
  /** @type {Caller | undefined} */
  let caller;
  /** @type {Reply} */
  let reply;
  try {
    const bytes = Buffer.concat(await request.toArray());
    const json = () => (bytes.length ? JSON.parse(bytes.toString()) : undefined);
    if (url.pathname.startsWith("/control/")) {
      reply = { status: 200, body: await control(url.pathname.slice("/control/".length), json()) };
    } else if (url.pathname === "/api/graphql") {
      caller = await signIn(request);
      reply = { status: 200, body: answerGraphql(caller, json()) };
    } else if (url.pathname.startsWith("/api/v3/")) {
      caller = await signIn(request);
      reply = answer(request, caller, url, json());
    } else {
      caller = await signIn(request);
      caller.repo.reach(url.pathname.replace(".git/", "/").split("/").slice(1, 3).join("/"));
      if (caller.isApp && JSON.stringify(caller.permissions) !== '{"contents":"read"}') throw new Refusal(403, "Git needs no more than to read", true);
      return serveGit(request, response, url, bytes);
    }
  } catch (error) {
    const refusal = error instanceof Refusal ? error : new Refusal(500, String(error), true);
    if (refusal.isFault) caller?.repo.faults.push(`${request.method} ${request.url}: ${refusal.message}`);
    reply = { status: refusal.status, headers: refusal.headers, body: { message: refusal.message } };
  }
  response.writeHead(reply.status, { "content-type": "application/json", ...reply.headers }).end(JSON.stringify(reply.body));
}).listen(80);
