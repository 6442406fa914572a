//! The tokens and the time that one piece of work may spend, over all its threads and models.

use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

use crate::review::outcome::Cause;
use crate::review::outcome::cost::Cost;
use crate::review::reason::Reason;

/// No call starts whose prompt does not fit. The replies under way can take the total past the limit.
pub struct Budget {
    max_tokens: u32,
    deadline: Instant,
    account: Mutex<Tokens>,
}

#[derive(Default)]
struct Tokens {
    spent: Cost,
    reserved: u32,
}

/// Tokens held for a call under way. Dropping it gives them back.
pub(super) struct Reservation<'a>(&'a Budget, u32);

impl Budget {
    pub fn new(max_tokens: u32, deadline: Instant) -> Self {
        Self { max_tokens, deadline, account: Mutex::default() }
    }

    pub fn spent(&self) -> Cost {
        self.account().spent
    }

    pub fn time_left(&self) -> Result<Duration, Cause> {
        let left = self.deadline.checked_duration_since(Instant::now());
        left.ok_or_else(|| Cause::new(Reason::TimedOut, "it did not finish in time; raise its `timeout`"))
    }

    pub(super) fn reserve(&self, tokens: u32) -> Result<Reservation<'_>, Cause> {
        let mut account = self.account();
        if account.spent.tokens().saturating_add(account.reserved).saturating_add(tokens) > self.max_tokens {
            let message = format!("its budget of {} tokens ran out; raise `maxTokens`", self.max_tokens);
            return Err(Cause::new(Reason::BudgetExhausted, message));
        }
        account.reserved += tokens;
        Ok(Reservation(self, tokens))
    }

    fn account(&self) -> MutexGuard<'_, Tokens> {
        self.account.lock()
    }
}

impl Reservation<'_> {
    pub(super) fn settle(self, cost: Cost) {
        let mut account = self.0.account();
        account.spent = account.spent + cost;
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.0.account().reserved -= self.1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_under_way_count_and_a_failed_one_costs_nothing() {
        let budget = Budget::new(100, Instant::now());
        let first = budget.reserve(60).unwrap();
        assert!(budget.reserve(60).is_err());
        drop(first);
        budget.reserve(60).unwrap().settle(Cost { calls: 1, input_tokens: 70, output_tokens: 20, ..Cost::default() });
        assert!(budget.reserve(10).is_ok() && budget.reserve(11).is_err());
    }
}
