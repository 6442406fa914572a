// What the tests do as people and as GitLab CI, and what they can see.

import { Refusal, now, user } from "./common.js";
import { addJob, postStatus, result, startPipeline } from "./pipelines.js";

/** @typedef {import("./project.js").Project} Project */

/** GitLab sends the secret itself. @param {Project} project @param {string} kind */
export async function announce(project, kind) {
  const body = JSON.stringify({ object_kind: kind, project: { id: project.id, web_url: project.url }, repository: { homepage: project.url } });
  for (const { url, token } of project.hooks.filter((hook) => hook[`${kind}_events`])) {
    const headers = { "content-type": "application/json", "x-gitlab-token": token };
    await fetch(url, { method: "POST", headers, body, signal: AbortSignal.timeout(10_000) }).catch(() => {});
  }
}

/** @type {Record<string, (project: Project, wish: any) => any>} */
export const actions = {
  state: (project) => ({ ...project, git: undefined }),
  set: (project, settings) => void Object.assign(project.settings, settings),

  /** A new branch starts from `main`. */
  async push(project, { branch, files, fork }) {
    const ref = `refs/${fork ? "forks" : "heads"}/${branch}`;
    const sha = project.git.commit(project.git.refs.get(ref) ?? project.git.refs.get("refs/heads/main"), files);
    project.git.point(ref, sha);
    project.pushed(branch, sha);
    await announce(project, "merge_requests");
    return sha;
  },

  async open(project, { branch, fork }) {
    const source = { source_branch: branch, source_project_id: fork ? project.id + 1e9 : project.id, author: user(fork ? "reader" : "author") };
    const lists = { versions: [], notes: [], approvals: [], reviewers: [], events: [] };
    const request = { iid: project.requests.length + 1, state: "opened", title: branch, description: null, target_branch: "main", ...source, ...lists };
    project.requests.push(request);
    project.moveHead(request, String(project.git.refs.get(`refs/${fork ? "forks" : "heads"}/${branch}`)));
    await announce(project, "merge_requests");
    return request.iid;
  },

  /** Closes and reopens it, too quickly for anyone to see it closed. */
  reopen: (project, { number }) => project.request(number).events.push({ state: "closed", created_at: now() }, { state: "reopened", created_at: now() }),

  retarget(project, { number, base }) {
    const request = project.request(number);
    project.note(request, "author", `changed target branch from \`${request.target_branch}\` to \`${base}\``, { system: true });
    request.target_branch = base;
  },

  async comment(project, { number, by, body }) {
    project.note(project.request(number), by, body);
    await announce(project, "note");
  },

  approve: (project, { number, by }) => project.approve(project.request(number), by),
  unapprove: (project, { number, by }) => project.unapprove(project.request(number), by),
  requestChanges: (project, { number, by }) => project.request(number).reviewers.push({ user: user(by), state: "requested_changes" }),

  /**
   * Gives the merge request another pipeline. `kind` is `head`, `merge` (for merged results), `fork` (in the fork's own
   * project) or `none`. One of the kind `branch` runs beside the merge request's own. `bare` is its result with no job.
   */
  async pipeline(project, { number, kind, jobs = [], bare }) {
    const request = project.request(number);
    const sha = kind === "merge" ? project.git.merge(project.tip(request.target_branch), request.sha, false) : request.sha;
    const ref = kind === "branch" ? request.source_branch : `refs/merge-requests/${number}/${kind === "merge" ? kind : "head"}`;
    if (kind === "none") project.pipelines = project.pipelines.filter((each) => each.sha !== sha);
    const pipeline = kind === "none" ? null : startPipeline(project, { sha, ref, bare, project_id: kind === "fork" ? project.id + 1e9 : project.id });
    for (const job of jobs) addJob(pipeline, job);
    if (kind !== "branch") request.pipeline = pipeline && Object.assign(pipeline, { source_sha: request.sha });
    await announce(project, "pipeline");
  },

  /** Moves the head, and leaves the last head's pipeline in place, as it is until the next begins. */
  pushBeforePipeline(project, { number }) {
    const request = project.request(number);
    const { pipeline } = request;
    project.moveHead(request, project.git.commit(request.sha, { "later.md": "Later.\n" }));
    request.pipeline = pipeline;
    return request.sha;
  },

  /** A job in the newest pipeline of this commit. */
  job: (project, { head, ...job }) => addJob(project.pipelines.findLast((each) => each.sha === head), job),

  /** A status that a Developer posts with no `pipeline_id`. */
  status: (project, { head, name, state }) => postStatus(project, "author", head, { name, state }),

  /** Whether a person's merge succeeds. */
  merge(project, { number }) {
    try {
      project.merge(project.request(number), "maintainer", {});
      return true;
    } catch (error) {
      if (error instanceof Refusal) return false;
      throw error;
    }
  },

  mergeStatus: (project, { number }) => project.mergeStatus(project.request(number)),

  board: (project, { number }) => project.board(project.request(number), {}),

  /** Ends the first car's own job. The car is merged if its pipeline has then passed, and leaves the train either way. */
  arrive(project) {
    const { pipeline, merge_request } = project.cars.shift();
    addJob(pipeline, { name: "build", status: "success" });
    if (result(pipeline) === "success") project.land(project.request(merge_request.iid), "maintainer", pipeline.sha);
    return result(pipeline);
  },
};
