// What the tests do as people and as other systems, and what they can see.

import { Refusal, nextId, now, user } from "./repository.js";
import { deliver } from "./webhooks.js";

/** @typedef {import("./repository.js").Repository} Repository */

/** @param {string} branch @param {boolean | undefined} fork */
const refOf = (branch, fork) => `refs/${fork ? "forks" : "heads"}/${branch}`;

/** @param {Repository} repo @param {any} pull @param {string} action */
const announce = (repo, pull, action) => deliver(repo, { event: "pull_request", action, facts: { number: pull.number, pull_request: pull } });

/** @type {Record<string, (repo: Repository, wish: any) => any>} */
export const actions = {
  state: (repo) => ({ ...repo, git: undefined, owner: undefined, members: undefined }),
  /** Over an organization and its repositories. */
  totals(repo) {
    const all = [repo, ...repo.members];
    const sum = (/** @type {"requests" | "spent"} */ key) => all.reduce((total, each) => total + each[key], 0);
    return { requests: sum("requests"), spent: sum("spent"), faults: all.flatMap((each) => each.faults) };
  },
  set: (repo, fields) => void Object.assign(repo, fields),
  deliver,

  /**
   * Commits on `from`, which may rewrite the branch. With no files it only moves the branch there.
   * With `movesReviews` the reviews follow, as after a clean rebase. `after` is a comment written just before.
   */
  async push(repo, { branch, from, files, fork, movesReviews, after }) {
    if (after) repo.comment(after.number, after.by, after.body);
    const { refs } = repo.git;
    const parent = from ? (refs.get(refOf(from, false)) ?? from) : (refs.get(refOf(branch, fork)) ?? refs.get("refs/heads/main"));
    const sha = files ? repo.git.commit(parent, files) : parent;
    repo.git.point(refOf(branch, fork), sha);
    for (const pull of repo.pulls.filter((each) => each.state === "open" && each.head.ref === branch)) {
      [pull.head.sha, pull.updated_at] = [sha, now()];
      repo.git.point(`refs/pull/${pull.number}/head`, sha);
      for (const review of repo.reviews.filter((each) => movesReviews && each.number === pull.number)) review.commit_id = sha;
      await announce(repo, pull, "synchronize");
    }
    return sha;
  },

  async open(repo, { branch, base = "main", by = "author", fork, draft = false }) {
    const head = { ref: branch, sha: repo.git.refs.get(refOf(branch, fork)), repo: { id: fork ? repo.id + 1e9 : repo.id } };
    const pull = { number: repo.nextNumber(), state: "open", title: branch, body: null, user: user(by), draft, updated_at: now(), head };
    repo.pulls.push({ ...pull, base: { ref: base, sha: repo.tip(base), repo: { id: repo.id } } });
    repo.git.point(`refs/pull/${pull.number}/head`, head.sha);
    await announce(repo, repo.pulls.at(-1), "opened");
    return pull.number;
  },

  /** `reopened` stands for closing and reopening, too quickly for anyone to see it closed. */
  async edit(repo, { number, action, base }) {
    const pull = repo.pull(number);
    Object.assign(pull, { state: action === "closed" ? "closed" : "open", draft: false, updated_at: now() });
    pull.base.ref = base ?? pull.base.ref;
    repo.events.push({ id: nextId(), number, event: base ? "base_ref_changed" : action });
    await announce(repo, pull, action);
  },

  /** With `times`, all the copies appear at once. */
  async comment(repo, { number, by, body, times = 1 }) {
    for (let copy = 1; copy < times; copy++) repo.comment(number, by, body);
    await deliver(repo, { event: "issue_comment", action: "created", facts: { issue: { number }, comment: repo.comment(number, by, body) } });
  },

  review: (repo, { number, by, state, commit }) => repo.review(repo.pull(number), by, state, commit ?? repo.pull(number).head.sha, ""),

  /** Another App's check run. */
  check: (repo, { name, head, conclusion }) =>
    repo.checkRuns.push({ id: nextId(), app: { id: 1 }, name, head_sha: head, status: conclusion ? "completed" : "queued", conclusion }),

  /** A job of GitHub Actions. Each run of its workflow has a check suite of its own. */
  job(repo, { name, head, event, conclusion }) {
    const suite = nextId();
    repo.workflowRuns.push({ id: nextId(), workflow_id: 1, event, head_sha: head, check_suite_id: suite });
    const app = { id: 15368, slug: "github-actions" };
    repo.checkRuns.push({ id: nextId(), app, check_suite: { id: suite }, name, head_sha: head, status: "completed", conclusion });
  },

  /** The status that a person's merge meets. */
  async merge(repo, { number, bypass }) {
    try {
      repo.merge(repo.pull(number), "maintainer", { bypass });
    } catch (error) {
      if (error instanceof Refusal) return error.status;
      throw error;
    }
    await announce(repo, repo.pull(number), "closed");
    return 200;
  },

  async enqueue(repo, { number, behind }) {
    const group = repo.enqueue(repo.pull(number), behind);
    await deliver(repo, { event: "merge_group", action: "checks_requested", facts: { merge_group: group } });
    return group;
  },

  async dequeue(repo, group) {
    repo.git.point(group.head_ref);
    await deliver(repo, { event: "merge_group", action: "destroyed", facts: { merge_group: group } });
  },
};
