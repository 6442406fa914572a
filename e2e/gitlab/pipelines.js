// Pipelines: what their result is, and which one a commit status joins. GitLab's description states neither.

import { Refusal, found, nextId, user } from "./common.js";

/** @typedef {import("./project.js").Project} Project */

/** With no job, a pipeline keeps the result that it was made with. @param {any} pipeline @param {any[]} [jobs] */
export function result(pipeline, jobs = pipeline.jobs) {
  if (!jobs.length) return pipeline.bare;
  const states = jobs.map(({ status, allow_failure }) => (allow_failure ? ({ failed: "success", manual: "skipped" })[String(status)] : undefined) ?? status);
  return ["pending", "running", "manual", "failed", "canceled", "success", "skipped"].find((state) => states.includes(state));
}

/** A job replaces any earlier one of its name. @param {any} pipeline @param {any} job */
export function addJob(pipeline, job) {
  pipeline.jobs = pipeline.jobs.filter((/** @type {any} */ earlier) => earlier.name !== job.name);
  pipeline.jobs.push({ id: nextId(), allow_failure: false, description: null, author: user("author"), ...job, pipeline_id: pipeline.id });
  return pipeline.jobs.at(-1);
}

/** @param {Project} project @param {{sha: string, ref: string, project_id?: number, bare?: string}} fields */
export function startPipeline(project, fields) {
  project.pipelines.push({ id: nextId(), project_id: project.id, bare: "created", jobs: [], ...fields });
  return project.pipelines.at(-1);
}

/**
 * With no `pipeline_id` it joins the commit's newest pipeline, or starts one on a branch that has the commit.
 * A branch's pipeline then becomes that of the branch's merge requests, whatever they had before.
 * @param {Project} project @param {string} login @param {string} sha @param {any} body
 */
export function postStatus(project, login, sha, body) {
  const matching = project.pipelines.filter((each) => each.sha === sha && each.project_id === project.id && (body.ref ?? each.ref) === each.ref);
  const named = body.pipeline_id && found(matching.find((each) => each.id === body.pipeline_id));
  const branch = () => found([...project.git.refs].find(([ref, tip]) => tip === sha && ref.startsWith("refs/heads/")))[0].slice("refs/heads/".length);
  const pipeline = named ?? matching.at(-1) ?? startPipeline(project, { sha, ref: body.ref ?? branch() });

  const name = body.name ?? body.context;
  const isPending = (/** @type {any} */ job) => job.name === name && job.status === "pending" && job.author.username === login;
  if (body.state === "pending" && pipeline.jobs.some(isPending)) throw new Refusal(400, "Cannot transition status via :enqueue from :pending", true);
  if (body.description?.length > 255) throw new Refusal(400, "The description is too long", true);
  for (const request of project.requests.filter((each) => each.source_branch === pipeline.ref && each.sha === sha)) request.pipeline = pipeline;
  return addJob(pipeline, { name, status: body.state, description: body.description ?? null, author: user(login) });
}

/** Whether the merge request's pipeline is for its head, and has passed. @param {any} request @param {string} [without] a job's name */
export function hasPassed({ pipeline, sha }, without) {
  if (!pipeline || ![pipeline.sha, pipeline.source_sha].includes(sha)) return false;
  return result(pipeline, pipeline.jobs.filter((/** @type {any} */ job) => job.name !== without)) === "success";
}
