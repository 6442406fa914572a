// One repository's state, and the rules that GitHub keeps but its description does not state.

import { Git } from "./git.js";

export const SITE = "http://10.96.0.60";
export const BOT = "reviewrun[bot]";

export class Refusal extends Error {
  /** `isFault` marks what a correct client never causes. @param {number} status @param {string} message */
  constructor(status, message, isFault = false, headers = {}) {
    super(message);
    this.status = status;
    this.isFault = isFault;
    this.headers = headers;
  }
}

// Beyond 32 bits, as GitHub's are.
let lastId = 5_000_000_000;
export const nextId = () => ++lastId;
export const now = () => new Date().toISOString().replace(/\.\d+/, "");
/** @param {string} login */
export const user = (login) => ({ login, type: login.endsWith("[bot]") ? "Bot" : "User" });

/** @template T @param {T | undefined} thing @returns {T} */
export function found(thing) {
  if (!thing) throw new Refusal(404, "Not Found");
  return thing;
}

/** @param {string | undefined} text */
export function bounded(text) {
  if (Buffer.byteLength(text ?? "") > 65_535) throw new Refusal(422, "Body is too long", true);
  return text;
}

export class Repository {
  /** Also the id of its own App and of that App's installation. */
  id = nextId();
  /** @type {any[]} */ pulls = [];
  /** @type {any[]} */ issues = [];
  /** @type {any[]} */ comments = [];
  /** @type {any[]} */ inline = [];
  /** @type {any[]} */ reviews = [];
  /** @type {any[]} */ events = [];
  /** @type {any[]} */ checkRuns = [];
  /** @type {any[]} */ statuses = [];
  /** @type {any[]} */ workflowRuns = [];
  /** Every group that a queue has built. @type {{base_sha: string, head_sha: string, head_ref: string}[]} */
  groups = [];
  /** The branches that require a merge queue. @type {string[]} */
  queues = [];
  /** By branch. @type {Record<string, {context: string, app_id: number | null}[]>} */
  protection = {};
  /** @type {Record<string, {context: string, integration_id?: number}[]>} */
  rulesets = {};
  /** @type {Record<string, string>} */
  people = { author: "write", maintainer: "write", owner: "admin", machine: "write", reader: "read" };
  /** @type {Record<string, string[]>} */
  teams = {};
  /** The App's. @type {Record<string, string>} */
  permissions = { checks: "write", pull_requests: "write", issues: "write", contents: "write", statuses: "read", actions: "read", members: "read" };
  /** @type {{url: string, secret: string} | null} */
  webhook = null;
  /**
   * `down`, `slow`, `limited`, `lossy` (each kind of write once succeeds and answers 502), `anchors` (inline comments
   * are refused) or `shifting` (branches and pull requests slip between the pages of their lists).
   */
  failure = "";
  /** Every call about one of these answers 500. @type {number[]} */
  brokenPulls = [];
  isTokenFineGrained = false;
  /** @type {{route: string, at: number}[]} */ writes = [];
  /** @type {string[]} */ faults = [];
  /** @type {string[]} */ lost = [];
  requests = 0;
  conversationReads = 0;
  /** Of the primary rate limit. */
  spent = 0;

  /** Whose App and token it shares. An organization is modelled as a repository whose name has no slash. @type {Repository} */
  owner = this;
  /** An organization's. @type {Repository[]} */
  members = [];

  /** @param {string} name as owner/name @param {Git} [git] another's, for a repository in which nothing happens */
  constructor(name, git) {
    this.name = name;
    this.git = git ?? new Git(name);
  }

  /** Itself, or a repository of this organization. @param {string} name */
  reach(name) {
    return found([this, ...this.members].find((each) => each.name === name));
  }

  describe() {
    const names = { name: this.name.split("/")[1], full_name: this.name, html_url: `${SITE}/${this.name}` };
    return { id: this.id, ...names, default_branch: "main", open_issues_count: this.pulls.filter((pull) => pull.state === "open").length };
  }

  nextNumber() {
    return this.pulls.length + this.issues.length + 1;
  }

  /** @param {string | number} number */
  pull(number) {
    return found(this.pulls.find((pull) => pull.number === Number(number)));
  }

  /** @param {string} branch */
  tip(branch) {
    return found(this.git.refs.get(`refs/heads/${branch}`));
  }

  /** @param {string | number} number @param {string} login @param {string} body */
  comment(number, login, body) {
    const pull = this.pull(number);
    const at = (pull.updated_at = now());
    this.comments.push({ id: nextId(), number: pull.number, user: user(login), body: bounded(body), created_at: at, updated_at: at });
    return this.comments.at(-1);
  }

  /** @param {any} pull @param {string} login @param {string} state @param {string} commit @param {string} body */
  review(pull, login, state, commit, body) {
    if (state === "APPROVED" && pull.user.login === login) throw new Refusal(422, "Can not approve your own pull request", true);
    pull.updated_at = now();
    this.reviews.push({ id: nextId(), number: pull.number, user: user(login), state, commit_id: commit, body: bounded(body) });
    return this.reviews.at(-1);
  }

  /** An older check run is dropped only within its own check suite. @param {string} sha */
  latestCheckRuns(sha) {
    const key = (/** @type {any} */ run) => `${run.app.id} ${run.check_suite?.id} ${run.name}`;
    return [...new Map(this.checkRuns.filter((run) => run.head_sha === sha).map((run) => [key(run), run])).values()];
  }

  /** @param {string} sha */
  latestStatuses(sha) {
    return [...new Map(this.statuses.filter((status) => status.sha === sha).map((status) => [status.context.toLowerCase(), status])).values()];
  }

  /** Branch protection. @param {string} branch @param {string} sha */
  allows(branch, sha) {
    const ruled = (this.rulesets[branch] ?? []).map(({ context, integration_id }) => ({ context, app_id: integration_id }));
    return [...(this.protection[branch] ?? []), ...ruled].every(({ context, app_id }) => {
      const runs = this.latestCheckRuns(sha).filter((run) => run.name === context && (!app_id || run.app.id === app_id));
      const statuses = this.latestStatuses(sha).filter((status) => status.context === context && !app_id);
      const states = [...runs.map((run) => run.conclusion), ...statuses.map((status) => status.state)];
      return states.length > 0 && states.every((state) => ["success", "neutral", "skipped"].includes(state));
    });
  }

  /** @param {any} pull */
  isQueued(pull) {
    return [...this.git.refs.keys()].some((ref) => ref.startsWith(`refs/heads/gh-readonly-queue/${pull.base.ref}/pr-${pull.number}-`));
  }

  /** `behind` is the head of the group that is ahead of it in the queue. @param {any} pull @param {string} [behind] */
  enqueue({ number, base, head }, behind) {
    const base_sha = behind ?? this.tip(base.ref);
    const group = { base_sha, head_sha: this.git.merge(base_sha, head.sha, false), head_ref: `refs/heads/gh-readonly-queue/${base.ref}/pr-${number}-${base_sha}` };
    this.git.point(group.head_ref, group.head_sha);
    this.groups.push(group);
    return group;
  }

  /** @param {any} pull @param {string} login @param {{sha?: string, merge_method?: string, bypass?: boolean}} how */
  merge(pull, login, how) {
    if (how.sha && how.sha !== pull.head.sha) throw new Refusal(409, "Head branch was modified");
    if (pull.state !== "open" || pull.draft) throw new Refusal(405, "Pull Request is not mergeable");
    if (!how.bypass && !this.allows(pull.base.ref, pull.head.sha)) throw new Refusal(405, "Required status check is not successful");
    const sha = this.git.merge(this.tip(pull.base.ref), pull.head.sha, how.merge_method === "squash");
    this.git.point(`refs/heads/${pull.base.ref}`, sha);
    Object.assign(pull, { state: "closed", merged_at: now(), updated_at: now(), merged_by: user(login), merge_commit_sha: sha });
    return { sha, merged: true };
  }
}
