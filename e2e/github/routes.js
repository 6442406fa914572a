// The part of GitHub's REST API that a gate uses. Each route names the permission that an App needs for it.

import { Operation } from "./contract.js";
import { Refusal, bounded, found, nextId, now, user } from "./repository.js";

/**
 * @typedef {import("./repository.js").Repository} Repository
 * @typedef {{repo: Repository, login: string, isApp: boolean, permissions?: Record<string, string>}} Caller
 * @typedef {Caller & {path: Record<string, string>, query: URLSearchParams, body: any}} Call
 * @typedef {[permission: string, answer: (call: Call) => any]} Route
 */

/** @type {Map<string, Caller>} */
export const tokens = new Map();

/** @param {Call} call @param {any[]} items */
function page({ query }, items) {
  const size = Math.min(Number(query.get("per_page") ?? 30), 100);
  return items.slice((Number(query.get("page") ?? 1) - 1) * size).slice(0, size);
}

/** A page of a list that can lose items while it is read. @param {Call} call @param {any[]} items */
const shiftingPage = (call, items) => page(call, call.repo.failure === "shifting" ? [] : items);

/** @param {Call} call @param {any[]} items */
const ofPull = (call, items) => page(call, items.filter((item) => item.number === Number(call.path.issue_number ?? call.path.pull_number)));

/** @param {Call} call @param {any[]} comments */
function edit({ path, body, login }, comments) {
  const comment = found(comments.find((each) => each.id === Number(path.comment_id)));
  if (comment.user.login !== login) throw new Refusal(422, "This is another's comment", true);
  return Object.assign(comment, { body: bounded(body.body), updated_at: now() });
}

/** @param {any} run @param {any} body */
function report(run, body) {
  bounded(body.output?.summary);
  return Object.assign(run, body, { status: body.conclusion ? "completed" : body.status });
}

/** @param {Repository} repo @param {string} name */
function branch(repo, name) {
  const checks = repo.protection[name] ?? [];
  const required = { enforcement_level: checks.length ? "non_admins" : "off", contexts: checks.map((check) => check.context), checks };
  return { name, commit: { sha: repo.tip(name) }, protected: checks.length > 0, protection: { required_status_checks: required } };
}

/** @param {Call} call */
function createReview({ repo, path, body, login }) {
  const pull = repo.pull(path.pull_number);
  if (!body.event || !body.commit_id || !body.body) throw new Refusal(422, "A review needs an event, a commit and a body", true);
  /** @type {any[]} */
  const comments = body.comments ?? [];
  if (comments.length && repo.failure === "anchors") throw new Refusal(422, "Unprocessable Entity");
  const base = repo.tip(pull.base.ref);
  if (comments.length > 30 || !comments.every((each) => each.side === "RIGHT" && repo.git.shows(base, body.commit_id, each.path, each.line))) {
    throw new Refusal(422, "Unprocessable Entity", true);
  }
  comments.forEach((each) => bounded(each.body));
  const review = repo.review(pull, login, body.event === "APPROVE" ? "APPROVED" : "COMMENTED", body.commit_id, body.body);
  repo.inline.push(...comments.map((each) => ({ ...each, id: nextId(), number: pull.number, user: user(login), created_at: now(), updated_at: now() })));
  return review;
}

/** @param {Call} call */
function createStatus({ repo, path, body }) {
  const isTooLong = [...(body.description ?? "")].length > 140 || /[\u{10000}-\u{10ffff}]/u.test(body.description ?? "");
  const earlier = repo.statuses.filter((status) => status.sha === path.sha && status.context === body.context);
  if (isTooLong || earlier.length >= 1000) throw new Refusal(422, "Validation Failed", true);
  repo.statuses.push({ ...body, id: nextId(), sha: path.sha });
  return repo.statuses.at(-1);
}

/** @param {Repository} repo */
const installation = ({ owner, permissions }) => ({ id: owner.id, app_id: owner.id, app_slug: "reviewrun", permissions });

const R = "/repos/{owner}/{repo}";

/** @type {Record<string, Route>} */
const ROUTES = {
  "GET /user": ["user", ({ login }) => ({ ...user(login), user_view_type: "public" })],
  "GET /users/{username}": ["", ({ path }) => ({ ...user(path.username), user_view_type: "public", email: `${path.username}@github.example` })],
  "GET /orgs/{org}/teams/{team_slug}/memberships/{username}": ["members=read", ({ repo, path }) =>
    found(repo.teams[path.team_slug]?.includes(path.username) ? { state: "active" } : undefined)],
  "GET /orgs/{org}/repos": ["user", (call) => page(call, call.repo.reach(call.path.org).members.map((each) => each.describe()))],
  "GET /installation/repositories": ["", (call) => ({ repositories: page(call, call.repo.members.map((each) => each.describe())) })],
  "GET /orgs/{org}/installation": ["jwt", ({ repo, path }) => installation(repo.reach(path.org))],
  [`GET ${R}/installation`]: ["jwt", ({ repo }) => installation(repo)],
  "POST /app/installations/{installation_id}/access_tokens": ["jwt", ({ repo: owner, login, body }) => {
    const isForTheList = !body?.repositories && !owner.name.includes("/");
    const repo = isForTheList ? owner : [owner, ...owner.members].find((each) => each.describe().name === String(body?.repositories));
    if (!repo) throw new Refusal(422, "The token must name its one repository", true);
    const token = `ghs_${repo.id}_header.payload-${nextId()}.signature`;
    tokens.set(token, { repo, login, isApp: true, permissions: body?.permissions ?? { ...repo.permissions } });
    return { token, permissions: tokens.get(token)?.permissions, expires_at: new Date(Date.now() + 3_600_000).toISOString() };
  }],

  [`GET ${R}`]: ["", ({ repo, login }) => ({ ...repo.describe(), permissions: { push: repo.people[login] === "write" } })],
  [`GET ${R}/collaborators/{username}/permission`]: ["", ({ repo, path }) => ({ permission: found(repo.people[path.username]) })],
  [`GET ${R}/branches`]: ["contents=read", (call) => {
    const heads = [...call.repo.git.refs.keys()].filter((ref) => ref.startsWith("refs/heads/"));
    return shiftingPage(call, heads.map((ref) => branch(call.repo, ref.slice("refs/heads/".length))));
  }],
  [`GET ${R}/branches/{branch}`]: ["contents=read", ({ repo, path }) => branch(repo, path.branch)],
  [`GET ${R}/rules/branches/{branch}`]: ["", ({ repo, path }) => {
    const required_status_checks = repo.rulesets[path.branch];
    return required_status_checks ? [{ type: "deletion" }, { type: "required_status_checks", parameters: { required_status_checks } }] : [];
  }],
  [`GET ${R}/git/matching-refs/{ref}`]: ["contents=read", ({ repo, path }) =>
    [...repo.git.refs].filter(([ref]) => ref.startsWith(`refs/${path.ref}`)).map(([ref, sha]) => ({ ref, object: { sha } }))],

  [`GET ${R}/pulls`]: ["pull_requests=read", (call) => shiftingPage(call, call.repo.pulls.filter((pull) => pull.state === call.query.get("state")))],
  [`GET ${R}/pulls/{pull_number}`]: ["pull_requests=read", ({ repo, path }) => {
    const pull = repo.pull(path.pull_number);
    return { ...pull, mergeable_state: repo.allows(pull.base.ref, pull.head.sha) ? "clean" : "blocked" };
  }],
  [`GET ${R}/commits/{commit_sha}/pulls`]: ["pull_requests=read", (call) =>
    page(call, call.repo.pulls.filter((pull) => [pull.merge_commit_sha, pull.head.sha].includes(call.path.commit_sha)))],
  [`PUT ${R}/pulls/{pull_number}/merge`]: ["contents=write", ({ repo, path, login, body }) => {
    if (!body.sha) throw new Refusal(422, "A merge must name the reviewed commit", true);
    if (repo.queues.includes(repo.pull(path.pull_number).base.ref)) throw new Refusal(405, "Changes must be made through the merge queue", true);
    return repo.merge(repo.pull(path.pull_number), login, body);
  }],
  [`GET ${R}/pulls/{pull_number}/reviews`]: ["pull_requests=read", (call) => ofPull(call, call.repo.reviews)],
  [`POST ${R}/pulls/{pull_number}/reviews`]: ["pull_requests=write", createReview],
  [`PUT ${R}/pulls/{pull_number}/reviews/{review_id}/dismissals`]: ["pull_requests=write", ({ repo, path }) =>
    Object.assign(found(repo.reviews.find((review) => review.id === Number(path.review_id))), { state: "DISMISSED" })],
  [`GET ${R}/pulls/{pull_number}/comments`]: ["pull_requests=read", (call) => ofPull(call, call.repo.inline)],
  [`PATCH ${R}/pulls/comments/{comment_id}`]: ["pull_requests=write", (call) => edit(call, call.repo.inline)],
  [`GET ${R}/issues/{issue_number}/events`]: ["pull_requests=read", (call) => ofPull(call, call.repo.events)],
  [`GET ${R}/issues/{issue_number}/comments`]: ["pull_requests=read", (call) => ofPull(call, call.repo.comments)],
  [`POST ${R}/issues/{issue_number}/comments`]: ["pull_requests=write", ({ repo, path, login, body }) => repo.comment(path.issue_number, login, body.body)],
  [`PATCH ${R}/issues/comments/{comment_id}`]: ["pull_requests=write", (call) => edit(call, call.repo.comments)],

  [`GET ${R}/issues`]: ["issues=read", (call) => page(call, call.repo.issues.filter((issue) => issue.user.login === call.query.get("creator")))],
  [`POST ${R}/issues`]: ["issues=write", ({ repo, login, body }) => {
    repo.issues.push({ number: repo.nextNumber(), state: "open", user: user(login), title: body.title, body: bounded(body.body) });
    return repo.issues.at(-1);
  }],
  [`PATCH ${R}/issues/{issue_number}`]: ["issues=write", ({ repo, path, body }) =>
    Object.assign(found(repo.issues.find((issue) => issue.number === Number(path.issue_number))), body, { body: bounded(body.body) })],

  [`GET ${R}/commits/{ref}/check-runs`]: ["checks=read", (call) => {
    if (!call.isApp && call.repo.isTokenFineGrained) throw new Refusal(403, "Resource not accessible by personal access token");
    return { check_runs: page(call, call.repo.latestCheckRuns(call.path.ref)) };
  }],
  [`GET ${R}/actions/runs`]: ["actions=read", (call) =>
    ({ workflow_runs: page(call, call.repo.workflowRuns.filter((run) => run.head_sha === call.query.get("head_sha"))) })],
  [`POST ${R}/check-runs`]: ["checks=write", ({ repo, isApp, body }) => {
    if (!isApp) throw new Refusal(403, "You must authenticate via a GitHub App.", true);
    repo.checkRuns.push(report({ id: nextId(), app: { id: repo.owner.id }, conclusion: null }, body));
    return repo.checkRuns.at(-1);
  }],
  [`PATCH ${R}/check-runs/{check_run_id}`]: ["checks=write", ({ repo, path, body }) =>
    report(found(repo.checkRuns.find((run) => run.id === Number(path.check_run_id) && run.app.id === repo.owner.id)), body)],
  [`GET ${R}/commits/{ref}/status`]: ["statuses=read", (call) => ({ statuses: page(call, call.repo.latestStatuses(call.path.ref)) })],
  [`POST ${R}/statuses/{sha}`]: ["statuses=write", createStatus],
};

export const routes = Object.entries(ROUTES).map(([route, [permission, answer]]) => ({ operation: new Operation(route), permission, answer }));
