// A stand-in for GitLab: `node server.js IP`. It prints its address, and ends when its standard input does.
// Whatever a correct client would never send is kept in `faults`, on which each test fails.
// With GITLAB_EXCHANGES set, it adds each request and reply to that file, for check.js.

import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { serveGit } from "../github/git.js";
import { LEVELS, Refusal, found } from "./common.js";
import { actions, announce } from "./control.js";
import { Project } from "./project.js";
import { ROUTES } from "./routes.js";

/** @typedef {{status: number, headers?: Record<string, string>, body?: any}} Reply */

/** @type {Project[]} */
const projects = [];
/** @type {string[]} */
const faults = [];
let site = "";
let requests = 0;
/** `down`, `limited`, or `lossy` (each kind of write once succeeds and answers 502). */
let failure = "";
/** @type {Set<string>} */
const lost = new Set();
/** So few, that most lists take several pages. */
let largestPage = 2;

const routes = Object.keys(ROUTES).map((route) => ({ route, pattern: new RegExp(`^${route.replaceAll(/\{(\w+)\}/g, "(?<$1>[^/]+)")}$`) }));

/** @param {string} path */
const named = (path) => found(projects.find((project) => project.path === path));

/** @param {string} action @param {{project: string, wish: any}} order */
async function control(action, { project, wish }) {
  if (action === "totals") return { faults, requests };
  if (action === "fail") {
    lost.clear();
    return (failure = wish);
  }
  if (action === "create") return projects.push(new Project(site, project));
  if (action !== "copy") return (await actions[action](named(project), wish)) ?? null;
  largestPage = 100;
  for (let copy = 1; copy <= wish.times; copy++) projects.push(new Project(site, `${project}-${copy}`, named(project).git));
  return null;
}

/** @param {import("node:http").IncomingMessage} request */
function signIn(request) {
  const [scheme, value = ""] = (request.headers.authorization ?? "").split(" ");
  const token = scheme === "Basic" ? Buffer.from(value, "base64").toString().split(":")[1] : value;
  const login = Object.keys(LEVELS).find((name) => token === `glpat-${name}`);
  if (!login) throw new Refusal(401, "401 Unauthorized");
  if (failure === "down") throw new Refusal(503, "Service Unavailable");
  if (failure === "limited") throw new Refusal(429, "Retry later");
  return login;
}

/** @param {any[]} items @param {URLSearchParams} query @returns {Reply} */
function page(items, query) {
  const size = Math.min(Number(query.get("per_page") ?? 20), largestPage);
  const number = Number(query.get("page") ?? 1);
  const next = number * size < items.length ? String(number + 1) : "";
  return { status: 200, headers: { "x-next-page": next }, body: items.slice((number - 1) * size, number * size) };
}

/** @param {string} method @param {URL} url @param {string} login @param {any} body @returns {Reply} */
function answer(method, url, login, body) {
  requests++;
  const line = `${method} ${url.pathname.slice("/api/v4".length)}`;
  const matching = routes.find(({ pattern }) => pattern.test(line));
  if (!matching) throw new Refusal(404, "The stand-in has no such route", true);
  const { route, pattern } = matching;
  const path = Object.fromEntries(Object.entries(pattern.exec(line)?.groups ?? {}).map(([key, text]) => [key, decodeURIComponent(text)]));
  const project = route.includes(" /projects/") ? named(path.id) : projects[0];
  const request = path.merge_request_iid && project.request(path.merge_request_iid);
  const query = url.searchParams;

  const value = ROUTES[route]({ projects, project, request, login, path, query, body });
  const reply = method === "GET" && Array.isArray(value) ? page(value, query) : { status: method === "POST" ? 201 : 200, body: value };
  const exchange = { route, query: Object.fromEntries(query), sent: body, reply: Buffer.isBuffer(value) ? undefined : reply.body };
  if (process.env.GITLAB_EXCHANGES) appendFileSync(process.env.GITLAB_EXCHANGES, `${JSON.stringify(exchange)}\n`);
  if (failure === "lossy" && method !== "GET" && !lost.has(route) && lost.add(route)) throw new Refusal(502, "Bad Gateway");
  return reply;
}

/** Takes note of what git has received. @param {Project} project */
async function notePushes(project) {
  for (const line of project.git.run(["for-each-ref", "--format=%(objectname) %(refname:lstrip=2)", "refs/heads"]).split("\n")) {
    const [sha, branch] = line.split(" ");
    project.git.refs.set(`refs/heads/${branch}`, sha);
    project.pushed(branch, sha);
  }
  await announce(project, "merge_requests");
}

const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
  const url = new URL(request.url ?? "", site);
  /** @type {Reply} */
  let reply;
  try {
    const bytes = Buffer.concat(await request.toArray());
    const json = () => (bytes.length ? JSON.parse(bytes.toString()) : undefined);
    if (url.pathname.startsWith("/control/")) {
      reply = { status: 200, body: await control(url.pathname.slice("/control/".length), json()) };
    } else if (url.pathname.startsWith("/api/v4/")) {
      reply = answer(request.method ?? "", url, signIn(request), json());
    } else if (!url.pathname.includes(".git/")) {
      reply = { status: 301, headers: { location: `${site}${url.pathname.replace("/info/refs", ".git/info/refs")}${url.search}` } };
    } else {
      signIn(request);
      const project = named(url.pathname.slice(1, url.pathname.indexOf(".git/")));
      await serveGit(request, response, url, bytes);
      return url.pathname.endsWith("/git-receive-pack") && (await notePushes(project));
    }
  } catch (error) {
    const refusal = error instanceof Refusal ? error : new Refusal(500, String(error), true);
    if (refusal.isFault) faults.push(`${request.method} ${request.url}: ${refusal.message}`);
    reply = { status: refusal.status, headers: { "www-authenticate": "Basic", ...(refusal.status === 429 && { "retry-after": "3" }) }, body: { message: refusal.message } };
  }
  response.writeHead(reply.status, { "content-type": "application/json", ...reply.headers });
  return response.end(Buffer.isBuffer(reply.body) ? reply.body : JSON.stringify(reply.body));
});

server.listen(0, process.argv[2], () => {
  site = `http://${process.argv[2]}:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`;
  console.log(site);
});
process.stdin.resume().on("end", () => process.exit());
