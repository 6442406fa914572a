// The part of GitLab's REST API that a gate uses. A list is paged by the server.

import { GATE, LEVELS, Refusal, found, nextId, now, user } from "./common.js";
import { hasPassed, postStatus, result } from "./pipelines.js";
import { asText } from "./project.js";

/**
 * @typedef {import("./project.js").Project} Project
 * @typedef {{projects: Project[], project: Project, request: any, login: string, path: Record<string, string>, query: URLSearchParams, body: any}} Call
 */

/** By group, its direct members. @type {Record<string, string[]>} */
const GROUPS = { "acme/data": ["teammate"] };
const PROTECTED = { id: 1, name: "main" };

/** The search is by a part of the name. @param {Call} call @param {string[]} names */
const members = ({ query }, names) =>
  names.filter((name) => name.includes(query.get("query") ?? "")).reverse().map((name) => ({ ...user(name), access_level: LEVELS[name] }));

/** @param {Project} project @param {string} name */
const branch = (project, name) => ({ name, commit: { id: project.tip(name) }, protected: name === PROTECTED.name });

/** @param {any} pipeline */
const presentPipeline = (pipeline) => ({ id: pipeline.id, project_id: pipeline.project_id, sha: pipeline.sha, ref: pipeline.ref, status: result(pipeline) });

/** @param {Project} project */
const cars = (project) => project.cars.map((car) => ({ ...car, pipeline: presentPipeline(car.pipeline) }));

/** @param {Call} call */
function presentWhole({ project, request }) {
  const base = project.tip(request.target_branch);
  const diff_refs = { base_sha: base, start_sha: base, head_sha: request.sha };
  return { ...project.present(request), head_pipeline: request.pipeline && presentPipeline(request.pipeline), diff_refs };
}

/** @param {Call} call */
const ofGroup = ({ projects, path }) => projects.filter((project) => project.path.startsWith(`${path.id}/`));

/** @param {Project} project @param {URLSearchParams} query */
const inState = (project, query) => project.requests.filter((each) => each.state === query.get("state")).map((each) => project.present(each));

/** @param {(call: Call) => any} answer @returns {(call: Call) => any} */
const forMaintainers = (answer) => (call) => {
  if (LEVELS[call.login] < 40) throw new Refusal(403, "403 Forbidden");
  return answer(call);
};

/** @param {Call} call */
function pinned({ body }) {
  if (!body.sha) throw new Refusal(400, "It must name the reviewed commit", true);
  return body;
}

/** The gate's status must never be why a merge request passes. @param {Call} call */
function createStatus({ project, login, path, body }) {
  const failing = project.requests.filter((request) => !hasPassed(request, body.context));
  const status = postStatus(project, login, path.sha, body);
  project.statuses.push({ ...status, sha: path.sha });
  if (login === GATE && failing.some((request) => hasPassed(request))) throw new Refusal(500, "It made a merge request pass", true);
  return status;
}

/** @param {Call} call */
function startThread({ project, request, login, body: { body, position } }) {
  const isPlaced = position.head_sha === request.sha && project.git.shows(position.base_sha, position.head_sha, position.new_path, position.new_line);
  if (!isPlaced || !position.start_sha || !position.old_path || position.position_type !== "text") throw new Refusal(400, "line_code can't be blank", true);
  const note = project.note(request, login, body, { type: "DiffNote", resolved: false });
  return { id: `d${note.id}`, notes: [note] };
}

const P = "/projects/{id}";
const M = `${P}/merge_requests/{merge_request_iid}`;

/** @type {Record<string, (call: Call) => any>} */
export const ROUTES = {
  "GET /user": ({ login }) => user(login),
  "GET /groups/{id}/members": (call) => members(call, found(GROUPS[call.path.id])),
  "GET /groups/{id}/projects": (call) => {
    const isListed = (/** @type {Project} */ each) => call.query.get("include_subgroups") === "true" || !each.path.slice(call.path.id.length + 1).includes("/");
    found(ofGroup(call)[0]);
    return ofGroup(call).filter(isListed).map((project) => project.describe());
  },
  "GET /groups/{id}/merge_requests": (call) => ofGroup(call).flatMap((project) => inState(project, call.query)),

  [`GET ${P}`]: ({ project }) => project.describe(),
  [`PUT ${P}`]: forMaintainers(({ project, body }) => Object.assign(project.settings, body) && project.describe()),
  [`GET ${P}/members`]: (call) => members(call, ["maintainer"]),
  [`GET ${P}/members/all`]: (call) => members(call, Object.keys(LEVELS)),
  [`GET ${P}/repository/branches/{branch}`]: ({ project, path }) => branch(project, path.branch),
  [`GET ${P}/repository/branches`]: ({ project }) =>
    [...project.git.refs.keys()].filter((ref) => ref.startsWith("refs/heads/")).map((ref) => branch(project, ref.slice("refs/heads/".length))),
  [`GET ${P}/protected_branches/{name}`]: ({ path }) => found([PROTECTED].find((each) => each.name === path.name)),
  [`GET ${P}/approvals`]: ({ project }) => project.approvalSettings,
  [`POST ${P}/approvals`]: forMaintainers(({ project, body }) => Object.assign(project.approvalSettings, body)),
  [`GET ${P}/approval_rules`]: ({ project }) => project.rules,
  [`POST ${P}/approval_rules`]: forMaintainers(({ project, body }) => {
    const eligible_approvers = Object.keys(LEVELS).map(user).filter((each) => body.user_ids.includes(each.id));
    const protected_branches = [PROTECTED].filter((each) => body.protected_branch_ids.includes(each.id));
    project.rules.push({ rule_type: "regular", approvals_required: body.approvals_required, eligible_approvers, protected_branches, contains_hidden_groups: false });
    return project.rules.at(-1);
  }),
  [`GET ${P}/hooks`]: forMaintainers(({ project }) => project.hooks.map(({ id, url }) => ({ id, url }))),
  [`POST ${P}/hooks`]: forMaintainers(({ project, body }) => project.hooks.push({ ...body, id: nextId() }) && { url: body.url }),
  [`PUT ${P}/hooks/{hook_id}`]: forMaintainers(({ project, path, body }) =>
    Object.assign(found(project.hooks.find((hook) => hook.id === Number(path.hook_id))), body) && { url: body.url }),

  [`GET ${P}/pipelines`]: ({ project, query }) =>
    project.pipelines.filter((each) => each.sha === query.get("sha") && each.project_id === project.id).reverse().map(presentPipeline),
  [`GET ${P}/repository/commits/{sha}`]: ({ project, path }) => ({ id: path.sha, parent_ids: project.git.run(["log", "-1", "--format=%P", path.sha]).split(" ") }),
  [`GET ${P}/repository/commits/{sha}/statuses`]: ({ project, path }) =>
    project.pipelines.filter((each) => each.sha === path.sha && each.project_id === project.id).flatMap((each) => each.jobs).map((job) => ({ ...job, log: undefined })),
  [`POST ${P}/statuses/{sha}`]: createStatus,
  [`GET ${P}/jobs/{job_id}/trace`]: ({ project, path }) =>
    Buffer.from(found(project.pipelines.flatMap((each) => each.jobs).find((job) => job.id === Number(path.job_id))?.log)),
  [`GET ${P}/repository/commits/{sha}/merge_requests`]: ({ project, path }) =>
    project.requests.filter((each) => [each.sha, each.merge?.merge_commit_sha].includes(path.sha)).map((each) => project.present(each)),

  [`GET ${P}/merge_requests`]: ({ project, query }) => inState(project, query),
  [`GET ${M}`]: presentWhole,
  [`PUT ${M}`]: (call) => Object.assign(call.request, { description: asText(call.login, call.body.description) }) && presentWhole(call),
  [`GET ${M}/versions`]: ({ request }) => request.versions,
  [`GET ${M}/reviewers`]: ({ request }) => request.reviewers,
  [`GET ${M}/resource_state_events`]: ({ request }) => request.events,
  [`GET ${M}/approvals`]: ({ request }) => ({ approved_by: request.approvals }),
  [`POST ${M}/approve`]: (call) => {
    if (pinned(call).sha !== call.request.sha) throw new Refusal(409, "SHA does not match HEAD of source branch");
    call.project.approve(call.request, call.login);
    return { approved_by: call.request.approvals };
  },
  [`POST ${M}/unapprove`]: ({ project, request, login }) => {
    project.unapprove(request, login);
    return { approved_by: request.approvals };
  },
  [`PUT ${M}/merge`]: (call) => {
    if (call.project.settings.merge_trains_enabled) throw new Refusal(405, "It merges around the train", true);
    call.project.merge(call.request, call.login, pinned(call));
    return presentWhole(call);
  },
  [`GET ${P}/merge_trains`]: ({ project }) => cars(project),
  [`POST ${P}/merge_trains/merge_requests/{merge_request_iid}`]: (call) => {
    call.project.board(call.request, pinned(call));
    return cars(call.project);
  },

  [`GET ${M}/notes`]: ({ request, query }) => (query.get("sort") === "asc" ? request.notes : request.notes.toReversed()),
  [`POST ${M}/notes`]: ({ project, request, login, body }) => project.note(request, login, body.body),
  [`PUT ${M}/notes/{note_id}`]: ({ request, login, path, body }) => {
    const note = found(request.notes.find((/** @type {any} */ each) => each.id === Number(path.note_id)));
    if (note.author.username !== login) throw new Refusal(403, "This is another's note", true);
    return Object.assign(note, { body: asText(login, body.body), updated_at: now() });
  },
  [`GET ${M}/discussions`]: ({ request }) => request.notes.map((/** @type {any} */ note) => ({ id: `d${note.id}`, notes: [note] })),
  [`POST ${M}/discussions`]: startThread,
  [`PUT ${M}/discussions/{discussion_id}`]: ({ request, path, body }) => {
    const note = found(request.notes.find((/** @type {any} */ each) => `d${each.id}` === path.discussion_id && each.type));
    return { id: path.discussion_id, notes: [Object.assign(note, { resolved: body.resolved })] };
  },

  [`GET ${P}/issues`]: ({ project, query }) => project.issues.filter((issue) => issue.author.id === Number(query.get("author_id"))),
  [`POST ${P}/issues`]: ({ project, login, body }) => {
    project.issues.push({ iid: project.issues.length + 1, state: "opened", author: user(login), title: body.title, description: asText(login, body.description) });
    return project.issues.at(-1);
  },
  [`PUT ${P}/issues/{issue_iid}`]: ({ project, login, path, body }) =>
    Object.assign(found(project.issues[Number(path.issue_iid) - 1]), { description: asText(login, body.description), state: body.state_event === "close" ? "closed" : "opened" }),
};
