// Real git: a bare repository, and its smart HTTP protocol. GitLab's stand-in uses it too.

import { execFileSync, spawn } from "node:child_process";

const ROOT = process.env.STAND_IN_REPOSITORIES ?? "/app/repositories";
const IDENTITY = ["-c", "user.name=Test", "-c", "user.email=test@github.example"];
let clock = 1_700_000_000;

export class Git {
  /** @param {string} name */
  constructor(name) {
    /** @type {string} */
    this.folder = `${ROOT}/${name}`;
    execFileSync("git", ["init", "--quiet", "--bare", "--template=", "--initial-branch=main", this.folder]);
    // A fork's commits are served only through a pull request's ref.
    this.run(["config", "transfer.hideRefs", "refs/forks"]);
    /** @type {Map<string, string>} */
    this.refs = new Map();
  }

  /** @param {string[]} words @param {string} [input] */
  run(words, input) {
    return execFileSync("git", ["--git-dir", this.folder, ...IDENTITY, ...words], { input, encoding: "utf8" }).trim();
  }

  /** With no commit, deletes the ref. @param {string} ref @param {string} [commit] */
  point(ref, commit) {
    this.run(commit ? ["update-ref", ref, commit] : ["update-ref", "-d", ref]);
    if (commit) this.refs.set(ref, commit);
    else this.refs.delete(ref);
  }

  /** @param {string | undefined} parent @param {Record<string, string>} files */
  commit(parent, files) {
    const changes = Object.entries(files).map(([path, text]) => `M 644 inline ${path}\ndata ${Buffer.byteLength(text)}\n${text}\n`);
    const start = `commit refs/forks/new\nmark :1\ncommitter Test <test@github.example> ${clock++} +0000\ndata 6\nChange\n`;
    return this.run(["fast-import", "--quiet", "--force"], `${start}${parent ? `from ${parent}\n` : ""}${changes.join("")}\nget-mark :1\n`);
  }

  /** @param {string} base @param {string} head @param {boolean} squash */
  merge(base, head, squash) {
    const tree = this.run(["merge-tree", "--write-tree", base, head]);
    return this.run(["commit-tree", tree, "-m", "Merge", "-p", base, ...(squash ? [] : ["-p", head])]);
  }

  /** Whether a hunk of the pull request's diff shows the line. @param {string} base @param {string} head @param {string} path @param {number} line */
  shows(base, head, path, line) {
    const hunks = this.run(["diff", `${base}...${head}`, "--", path]).matchAll(/^@@ \S+ \+(\d+)(?:,(\d+))? @@/gm);
    return [...hunks].some(([, first, length]) => line >= Number(first) && line < Number(first) + Number(length ?? 1));
  }
}

/** @param {import("node:http").IncomingMessage} request @param {import("node:http").ServerResponse} response @param {URL} url @param {Buffer} body */
export async function serveGit(request, response, url, body) {
  const env = {
    PATH: process.env.PATH,
    GIT_PROJECT_ROOT: ROOT,
    GIT_HTTP_EXPORT_ALL: "1",
    // With a user, it takes pushes.
    REMOTE_USER: "someone",
    PATH_INFO: url.pathname.replace(".git/", "/"),
    QUERY_STRING: url.search.slice(1),
    REQUEST_METHOD: request.method,
    CONTENT_TYPE: request.headers["content-type"],
    HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
    GIT_PROTOCOL: String(request.headers["git-protocol"] ?? ""),
  };
  const backend = spawn("git", ["http-backend"], { env, stdio: ["pipe", "pipe", "inherit"] });
  // It need not read what it is sent.
  backend.stdin.on("error", () => {}).end(body);
  const output = Buffer.concat(await backend.stdout.toArray());
  const end = output.indexOf("\r\n\r\n");
  const { Status, ...headers } = Object.fromEntries(output.subarray(0, end).toString().split("\r\n").map((line) => line.split(": ")));
  response.writeHead(parseInt(Status ?? "200"), headers).end(output.subarray(end + 4));
}
