//! What GitHub offers only through GraphQL: merge queues, and resolving threads.

use hyper::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::GitHub;
use crate::forge::{Fault, MergeOutcome, Result};
use crate::review::pull::Pull;
use crate::review::text;

pub const PATH: &str = "/graphql";
const MOST_PAGES: usize = 100;

const QUEUE: &str = "query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { id isMergeQueueEnabled isInMergeQueue } }
}";
const ENQUEUE: &str = "mutation($id: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { clientMutationId }
}";
const THREADS: &str = "query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { reviewThreads(first: 100, after: $after) {
    pageInfo { hasNextPage endCursor }
    nodes { id isResolved comments(first: 1) { nodes { fullDatabaseId } } }
  } } }
}";
const RESOLVE: &str = "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { clientMutationId } }";
const UNRESOLVE: &str = "mutation($id: ID!) { unresolveReviewThread(input: {threadId: $id}) { clientMutationId } }";

/// A failure comes with the status 200.
#[derive(Deserialize)]
struct Reply {
    #[serde(default)]
    data: Value,
    #[serde(default)]
    errors: Vec<Problem>,
}

#[derive(Deserialize)]
struct Problem {
    #[serde(rename = "type", default)]
    kind: String,
    message: String,
}

impl Reply {
    fn into_data(self) -> Result<Value, Fault> {
        let Some(problem) = self.errors.first() else { return Ok(self.data) };
        let message = text::head(&problem.message, 300);
        Err(match problem.kind.as_str() {
            "FORBIDDEN" => Fault::MissingPermission(message),
            "UNPROCESSABLE" => Fault::Refused { status: 422, request: format!("POST {PATH}"), message },
            _ => Fault::ServerError(message),
        })
    }
}

impl GitHub {
    /// Gives the answer's `pullRequest`.
    async fn query_pull(&self, query: &str, number: u32, mut variables: Value) -> Result<Value> {
        let address = &self.client.address;
        variables["owner"] = json!(address.owner);
        variables["name"] = json!(address.name);
        variables["number"] = json!(number);
        let reply: Reply =
            self.client.ask(Method::POST, PATH, Some(&json!({"query": query, "variables": variables}))).await?;
        let data = reply.into_data().map_err(|fault| self.client.error(fault))?;
        Ok(data["repository"]["pullRequest"].clone())
    }

    async fn mutate(&self, mutation: &str, variables: Value) -> Result<()> {
        let reply: Reply = self.client.create(PATH, &json!({"query": mutation, "variables": variables})).await?;
        reply.into_data().map(drop).map_err(|fault| self.client.error(fault))
    }

    /// `None` if its base has no merge queue.
    pub(super) async fn enqueue_if_required(&self, pull: &Pull) -> Result<Option<MergeOutcome>> {
        let found = self.query_pull(QUEUE, pull.number, json!({})).await?;
        if found["isMergeQueueEnabled"] == false {
            return Ok(None);
        }
        if found["isInMergeQueue"] == true {
            return Ok(Some(MergeOutcome::Queued));
        }
        match self.mutate(ENQUEUE, json!({"id": found["id"], "head": pull.head.commit})).await {
            Err(error) if error.has_status(&[422]) => Ok(Some(MergeOutcome::Refused(error.to_string()))),
            queued => queued.map(|()| Some(MergeOutcome::Queued)),
        }
    }

    pub(super) async fn set_thread_resolved(&self, number: u32, comment: i64, is_resolved: bool) -> Result<()> {
        match self.thread_of(number, comment).await? {
            Some(thread) if thread["isResolved"] != is_resolved => {
                self.mutate(if is_resolved { RESOLVE } else { UNRESOLVE }, json!({"id": thread["id"]})).await
            }
            _ => Ok(()),
        }
    }

    async fn thread_of(&self, number: u32, comment: i64) -> Result<Option<Value>> {
        // Ids beyond 32 bits come as text.
        let comment = json!(comment.to_string());
        let mut after = Value::Null;
        for _ in 0..MOST_PAGES {
            let pull = self.query_pull(THREADS, number, json!({"after": after})).await?;
            let page = &pull["reviewThreads"];
            let mut threads = page["nodes"].as_array().into_iter().flatten();
            let found = threads.find(|thread| thread["comments"]["nodes"][0]["fullDatabaseId"] == comment);
            if found.is_some() || page["pageInfo"]["hasNextPage"] != true {
                return Ok(found.cloned());
            }
            after = page["pageInfo"]["endCursor"].clone();
        }
        Ok(None)
    }
}
