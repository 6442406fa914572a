//! Sends the reviewer's newest output to the gateway, for `reviewrun logs --follow`. It never fails a review.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::Mutex;

use super::link::Link;
use crate::protocol;
use crate::review::outcome::Cause;
use crate::review::outcome::evidence::EvidenceFiles;
use crate::review::outcome::live_log::{LogCutter, Unread};
use crate::reviewers::{Keeper, Task};

/// Each call costs the API server two. So a quick reviewer makes none, and one that nobody follows makes few.
const FIRST_PAUSE: Duration = Duration::from_secs(2);
const FOLLOWED_PAUSE: Duration = Duration::from_secs(1);
const UNFOLLOWED_PAUSE: Duration = Duration::from_secs(10);
/// Short, since the report waits for the last call.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct LiveLog<'a> {
    link: &'a Link,
    unread: Arc<Mutex<Unread>>,
    /// Dropping it ends the sending.
    going_on: Sender<()>,
    sending: JoinHandle<()>,
}

impl<'a> LiveLog<'a> {
    pub fn start(link: &'a Link, run: &str, task: &Task) -> Self {
        let (going_on, ended) = mpsc::channel();
        let unread = Arc::<Mutex<Unread>>::default();
        let (gateway, run) = (link.gateway, run.to_owned());
        let (source, cutter) = (unread.clone(), LogCutter::new(task.masker.clone()));
        let sending = std::thread::spawn(move || {
            if goes_on_after(FIRST_PAUSE, &ended)
                && let Ok(link) = Link::new(gateway, &run)
            {
                send_until_ended(&link, &source, cutter, &ended);
            }
        });
        Self { link, unread, going_on, sending }
    }

    pub fn finish(self) {
        drop(self.going_on);
        _ = self.sending.join();
    }
}

fn goes_on_after(pause: Duration, ended: &Receiver<()>) -> bool {
    ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout)
}

fn send_until_ended(link: &Link, unread: &Mutex<Unread>, mut cutter: LogCutter, ended: &Receiver<()>) {
    let mut send = |lines: &str, is_last| {
        let piece = cutter.next(lines, is_last);
        let call = link.client.post::<bool>(link.gateway, protocol::LIVE_LOG, &piece);
        matches!(link.runtime.block_on(async { tokio::time::timeout(PATIENCE, call).await }), Ok(Ok(true)))
    };
    let mut has_sent = false;
    loop {
        let lines = unread.lock().take(false);
        let mut pause = FOLLOWED_PAUSE;
        if !lines.is_empty() {
            let is_followed = send(&lines, false);
            // A follower can ask only once there is a first piece.
            if has_sent && !is_followed {
                pause = UNFOLLOWED_PAUSE;
            }
            has_sent = true;
        }
        if !goes_on_after(pause, ended) {
            break;
        }
    }
    if has_sent {
        let lines = unread.lock().take(true);
        send(&lines, true);
    }
}

impl Keeper for LiveLog<'_> {
    fn keep(&self, files: &EvidenceFiles) -> Result<(), Cause> {
        self.link.keep(files)
    }

    fn follower(&self) -> Option<Arc<Mutex<Unread>>> {
        Some(self.unread.clone())
    }
}
