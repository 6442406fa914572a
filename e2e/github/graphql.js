// The part of GitHub's GraphQL API that a gate uses, run against GitHub's published schema.

import { GraphQLError, buildClientSchema, executeSync, parse, validate } from "graphql";
import { published } from "./contract.js";
import { Refusal, found } from "./repository.js";

/** @typedef {import("./routes.js").Caller} Caller */

/** So few, that the tests meet a second page. */
const THREADS_IN_A_PAGE = 1;

/** @type {import("graphql").GraphQLSchema | undefined} */
let schema;

/** @param {string} type @param {string} message */
const failure = (type, message) => new GraphQLError(message, { extensions: { type } });

/** @param {Caller} caller @param {any} pull */
function pullRequest({ repo }, pull) {
  /** @param {{after?: string}} page */
  const reviewThreads = ({ after }) => {
    const all = repo.inline.filter((comment) => comment.number === pull.number);
    const end = Number(after ?? 0) + THREADS_IN_A_PAGE;
    const thread = (/** @type {any} */ comment) =>
      ({ id: `T_${comment.id}`, isResolved: Boolean(comment.isResolved), comments: { nodes: [{ fullDatabaseId: String(comment.id) }] } });
    return { nodes: all.slice(Number(after ?? 0), end).map(thread), pageInfo: { hasNextPage: end < all.length, endCursor: String(end) } };
  };
  return { id: `PR_${pull.number}`, isMergeQueueEnabled: repo.queues.includes(pull.base.ref), isInMergeQueue: repo.isQueued(pull), reviewThreads };
}

/** @param {Caller} caller */
function root(caller) {
  const { repo, permissions } = caller;
  /** @param {(input: any) => void} change */
  const mutation = (change) => (/** @type {{input: any}} */ { input }) => {
    if (permissions && permissions.contents !== "write") throw failure("FORBIDDEN", "Resource not accessible by integration");
    change(input);
    return {};
  };
  /** @param {boolean} isResolved */
  const resolve = (isResolved) => mutation(({ threadId }) => {
    found(repo.inline.find((comment) => `T_${comment.id}` === threadId)).isResolved = isResolved;
  });
  return {
    repository: (/** @type {{owner: string, name: string}} */ { owner, name }) => {
      found(`${owner}/${name}` === repo.name);
      return { pullRequest: (/** @type {{number: number}} */ { number }) => pullRequest(caller, repo.pull(number)) };
    },
    resolveReviewThread: resolve(true),
    unresolveReviewThread: resolve(false),
    enqueuePullRequest: mutation(({ pullRequestId, expectedHeadOid }) => {
      const pull = repo.pull(pullRequestId.slice("PR_".length));
      if (!expectedHeadOid || repo.isQueued(pull)) throw new Error("It must name the reviewed commit, and be outside the queue");
      if (expectedHeadOid !== pull.head.sha || !repo.allows(pull.base.ref, pull.head.sha)) throw failure("UNPROCESSABLE", "Pull request is not mergeable");
      repo.enqueue(pull);
    }),
  };
}

/** @param {Caller} caller @param {{query: string, variables: any}} request */
export function answerGraphql(caller, { query, variables }) {
  schema ??= buildClientSchema(published("graphql-schema/schema.json"));
  const document = parse(query);
  const [invalid] = validate(schema, document);
  if (invalid) throw new Refusal(422, invalid.message, true);
  const { data, errors } = executeSync({ schema, document, rootValue: root(caller), variableValues: variables });
  const unforeseen = errors?.find((error) => !error.extensions.type);
  if (unforeseen) throw new Refusal(422, unforeseen.message, true);
  return { data, errors: errors?.map((error) => ({ type: error.extensions.type, message: error.message })) };
}
