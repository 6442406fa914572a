// One project's state, and the rules that GitLab keeps but its description does not state.

import { Git } from "../github/git.js";
import { GATE, Refusal, found, nextId, now, user } from "./common.js";
import { addJob, hasPassed, startPipeline } from "./pipelines.js";

export class Project {
  id = nextId();
  /** Merge requests. @type {any[]} */ requests = [];
  /** @type {any[]} */ pipelines = [];
  /** Every one that the API was given. @type {any[]} */ statuses = [];
  /** @type {any[]} */ cars = [];
  /** @type {any[]} */ issues = [];
  /** @type {any[]} */ hooks = [];
  /** @type {any[]} */ rules = [];
  approvalSettings = { reset_approvals_on_push: false, disable_overriding_approvers_per_merge_request: false };
  settings = { only_allow_merge_if_pipeline_succeeds: false, allow_merge_on_skipped_pipeline: false, merge_trains_enabled: false };
  last_activity_at = now();

  /** @param {string} site @param {string} path @param {Git} [git] another's, for a project in which nothing happens */
  constructor(site, path, git) {
    this.path = path;
    this.url = `${site}/${path}`;
    this.git = git ?? new Git(path);
  }

  describe() {
    const { id, path, url, last_activity_at } = this;
    return { id, path_with_namespace: path, web_url: url, default_branch: "main", last_activity_at, ...this.settings };
  }

  /** @param {string | number} iid */
  request(iid) {
    return found(this.requests.find((request) => request.iid === Number(iid)));
  }

  /** @param {string} branch */
  tip(branch) {
    return found(this.git.refs.get(`refs/heads/${branch}`));
  }

  /** Only the fields that GitLab sends. @param {any} request */
  present(request) {
    const { iid, state, title, description, author, source_branch, target_branch, source_project_id, sha, updated_at, merge } = request;
    const own = { iid, state, title, description, author, source_branch, target_branch, source_project_id, sha, updated_at };
    const ids = { project_id: this.id, target_project_id: this.id };
    return { ...own, ...ids, draft: false, detailed_merge_status: this.mergeStatus(request), ...merge };
  }

  /** @param {any} request */
  mergeStatus(request) {
    const approves = (/** @type {any} */ person) => request.approvals.some((/** @type {any} */ each) => each.user.id === person.id);
    if (request.state !== "opened") return "not_open";
    if (this.settings.only_allow_merge_if_pipeline_succeeds && !hasPassed(request)) return "ci_must_pass";
    return this.rules.every((rule) => rule.eligible_approvers.some(approves)) ? "mergeable" : "not_approved";
  }

  /** Gives the merge request a new head, and a pipeline whose one job passes. @param {any} request @param {string} sha */
  moveHead(request, sha) {
    Object.assign(request, { sha, updated_at: now() });
    request.versions.unshift({ head_commit_sha: sha, created_at: now() });
    if (this.approvalSettings.reset_approvals_on_push) request.approvals = [];
    const ref = `refs/merge-requests/${request.iid}/head`;
    this.git.point(ref, sha);
    request.pipeline = startPipeline(this, { sha, ref });
    addJob(request.pipeline, { name: "build", status: "success" });
  }

  /** Takes note of a branch's new tip. @param {string} branch @param {string} sha */
  pushed(branch, sha) {
    const moved = this.requests.filter((each) => each.state === "opened" && each.source_branch === branch && each.sha !== sha);
    moved.forEach((request) => this.moveHead(request, sha));
  }

  /** A note changes its merge request's time at most once a minute. @param {any} request @param {string} login @param {string} body */
  note(request, login, body, more = {}) {
    const at = now();
    if (Date.parse(at) - Date.parse(request.updated_at) > 60_000) request.updated_at = at;
    request.notes.push({ id: nextId(), type: null, author: user(login), body: asText(login, body), system: false, created_at: at, updated_at: at, ...more });
    return request.notes.at(-1);
  }

  /** @param {any} request @param {string} login */
  approve(request, login) {
    const has = request.approvals.some((/** @type {any} */ each) => each.user.username === login);
    if (has || request.author.username === login) throw new Refusal(401, "401 Unauthorized", true);
    request.approvals.push({ user: user(login), approved_at: now() });
    this.note(request, login, "approved this merge request", { system: true });
  }

  /** @param {any} request @param {string} login */
  unapprove(request, login) {
    const approval = found(request.approvals.find((/** @type {any} */ each) => each.user.username === login));
    request.approvals.splice(request.approvals.indexOf(approval), 1);
    this.note(request, login, "unapproved this merge request", { system: true });
  }

  /** @param {any} request @param {{sha?: string}} how */
  refuseUnlessMergeable(request, { sha = request.sha }) {
    if (sha !== request.sha) throw new Refusal(409, "SHA does not match HEAD of source branch");
    if (this.mergeStatus(request) !== "mergeable") throw new Refusal(405, "405 Method Not Allowed");
  }

  /** @param {any} request @param {string} login @param {string} commit */
  land(request, login, commit) {
    this.git.point(`refs/heads/${request.target_branch}`, commit);
    Object.assign(request, { state: "merged", updated_at: now(), merge: { merged_at: now(), merge_user: user(login), merge_commit_sha: commit } });
  }

  /** @param {any} request @param {string} login @param {{sha?: string, squash?: boolean}} how */
  merge(request, login, how) {
    this.refuseUnlessMergeable(request, how);
    this.land(request, login, this.git.merge(this.tip(request.target_branch), request.sha, how.squash ?? false));
  }

  /** A car is built on the one before it. Its one job runs until a test ends it. @param {any} request @param {{sha?: string}} how */
  board(request, how) {
    this.refuseUnlessMergeable(request, how);
    const ref = `refs/merge-requests/${request.iid}/train`;
    const sha = this.git.merge(this.cars.at(-1)?.pipeline.sha ?? this.tip(request.target_branch), request.sha, false);
    this.git.point(ref, sha);
    request.pipeline = Object.assign(startPipeline(this, { sha, ref }), { source_sha: request.sha });
    addJob(request.pipeline, { name: "build", status: "running" });
    this.cars.push({ merge_request: { iid: request.iid }, target_branch: request.target_branch, pipeline: request.pipeline });
  }
}

/** GitLab would carry out a quick action in the gate's name. @param {string} login @param {string} text */
export function asText(login, text) {
  if (login === GATE && /^\/(merge|approve|close)( |$)/im.test(text)) throw new Refusal(400, "It holds a quick action", true);
  return text;
}
