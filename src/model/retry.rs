//! Waits for a server that is busy or away.

use std::io::{self, Write};
use std::sync::Once;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::{Model, Route, failure};
use crate::review::outcome::Cause;
use crate::review::text::inert_line;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// After these, a server that asks for short pauses gets our longer ones.
const QUICK_RETRIES: u32 = 3;
/// How long a call is tried again while another model could take over.
const BRIEF_PATIENCE: Duration = Duration::from_secs(4);

/// Whether another model could take over.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Backup {
    Replaceable,
    LastResort,
}

/// Pauses that grow, for as long as there is time.
pub(super) struct Backoff {
    started: Instant,
    patience: Duration,
    retries: u32,
}

impl Backoff {
    pub fn new(patience: Duration) -> Self {
        Self { started: Instant::now(), patience, retries: 0 }
    }

    /// Sleeps, or gives the cause back if the next try would come too late.
    pub fn wait(&mut self, model: &Model, cause: &Cause, asked: Option<Duration>) -> Result<(), Cause> {
        let pause = pause(self.retries, asked);
        let left = model.budget.time_left().unwrap_or_default();
        if pause >= left.min(self.patience.saturating_sub(self.started.elapsed())) {
            return Err(cause.clone());
        }
        if self.retries >= QUICK_RETRIES || pause > BRIEF_PATIENCE {
            say_why_it_is_slow(cause);
        }
        self.retries += 1;
        std::thread::sleep(pause);
        Ok(())
    }
}

fn pause(retries: u32, asked: Option<Duration>) -> Duration {
    // Parallel perspectives that were turned away together must not come back together.
    let jitter = Duration::from_millis(fastrand::u64(..250));
    let own = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(retries)).min(LONGEST_PAUSE) + jitter;
    match asked {
        Some(asked) if retries < QUICK_RETRIES => asked,
        Some(asked) => asked.max(own),
        None => own,
    }
}

/// A mistyped URL would otherwise look like a hang.
fn say_why_it_is_slow(cause: &Cause) {
    static SAID: Once = Once::new();
    SAID.call_once(|| _ = writeln!(io::stderr(), "Waiting for a model: {}", inert_line(&cause.message)));
}

impl Model<'_> {
    /// The reply's JSON.
    pub(super) fn call(&self, route: Route, body: &Value, standing: Backup) -> Result<Value, Cause> {
        // A server that hangs must leave the other model some time.
        let (patience, shares) = match standing {
            Backup::Replaceable => (BRIEF_PATIENCE, 2),
            Backup::LastResort => (self.patience, 1),
        };
        let mut backoff = Backoff::new(patience);
        loop {
            let time_limit = self.budget.time_left()? / shares;
            let (cause, should_retry, asked_pause) = match self.send_within(time_limit, route, body.clone(), None) {
                Ok(response) => match serde_json::from_str::<Value>(&response.body) {
                    Ok(json) if response.is_success() && json["error"].is_null() => return Ok(json),
                    _ => (response.cause(self.config), response.should_retry, response.retry_after),
                },
                Err(cause) => (cause, None, None),
            };
            if !should_retry.unwrap_or(failure::is_outage(&cause)) {
                return Err(cause);
            }
            backoff.wait(self, &cause, asked_pause)?;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_grow_to_a_ceiling_and_are_never_shorter_than_asked() {
        let cases = [
            (0, None, 500),
            (3, None, 4000),
            (99, None, 30_000),
            (2, Some(1), 1),
            (3, Some(1), 4000),
            (9, Some(90_000), 90_000),
        ];
        for (retries, asked, least) in cases {
            let pause = pause(retries, asked.map(Duration::from_millis)).as_millis();
            assert!((least..least + 250).contains(&pause), "{retries} {asked:?}: {pause}");
        }
    }
}
