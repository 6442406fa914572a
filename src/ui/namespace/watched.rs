//! What the overview needs of each object of one kind, kept current by a watch. It knows when it is not current.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::time::Duration;

use futures::StreamExt;
use kube::runtime::watcher::{self, Event};
use kube::{Api, Resource, ResourceExt};
use serde::de::DeserializeOwned;
use tokio::sync::{Notify, watch};

use crate::ui::failure::PageFailure;

const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(2);

/// The maps are by the objects' names.
enum WatchState<T> {
    Listing,
    /// Stands in until the first list is whole.
    Outline(BTreeMap<String, T>),
    Current(BTreeMap<String, T>),
    Broken(PageFailure),
}

pub struct Watched<T> {
    state: watch::Sender<WatchState<T>>,
    given_up: Notify,
}

impl<T> Default for Watched<T> {
    fn default() -> Self {
        Self { state: watch::Sender::new(WatchState::Listing), given_up: Notify::new() }
    }
}

impl<T: Clone> Watched<T> {
    pub fn begin_with(&self, outline: BTreeMap<String, T>) {
        self.state.send_replace(WatchState::Outline(outline));
    }

    /// Never ends. After any failure it lists again, since only that shows that it is current once more.
    pub async fn follow<K>(&self, api: Api<K>, summarize: fn(&K) -> T)
    where
        K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
    {
        loop {
            tokio::select! {
                failure = self.until_failure(api.clone(), summarize) => self.give_up(&failure),
                () = self.given_up.notified() => {}
            }
            tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
        }
    }

    async fn until_failure<K>(&self, api: Api<K>, summarize: fn(&K) -> T) -> PageFailure
    where
        K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
    {
        let mut events = watcher::watcher(api, watcher::Config::default()).boxed();
        let mut listed = BTreeMap::new();
        while let Some(event) = events.next().await {
            match event {
                Ok(Event::Init) => listed.clear(),
                Ok(Event::InitApply(object)) => _ = listed.insert(object.name_any(), summarize(&object)),
                Ok(Event::InitDone) => _ = self.state.send_replace(WatchState::Current(std::mem::take(&mut listed))),
                Ok(Event::Apply(object)) => self.edit(|all| all.insert(object.name_any(), summarize(&object))),
                Ok(Event::Delete(object)) => self.edit(|all| all.remove(&object.name_any())),
                Err(error) => return error.into(),
            }
        }
        PageFailure::Unread("The watch has ended.".to_owned())
    }

    fn edit(&self, edit: impl FnOnce(&mut BTreeMap<String, T>) -> Option<T>) {
        self.state.send_modify(|state| {
            if let WatchState::Current(all) = state {
                edit(all);
            }
        });
    }

    /// Ends the watch. Readers get the failure until a new list is whole.
    pub fn give_up(&self, failure: &PageFailure) {
        self.state.send_replace(WatchState::Broken(failure.clone()));
        self.given_up.notify_waiters();
    }

    pub async fn first_answer(&self) {
        _ = self.state.subscribe().wait_for(|state| !matches!(state, WatchState::Listing)).await;
    }

    pub fn is_outline(&self) -> bool {
        matches!(*self.state.borrow(), WatchState::Outline(_))
    }

    /// Empty before the first answer.
    pub fn present(&self) -> Result<BTreeMap<String, T>, PageFailure> {
        match &*self.state.borrow() {
            WatchState::Listing => Ok(BTreeMap::new()),
            WatchState::Outline(all) | WatchState::Current(all) => Ok(all.clone()),
            WatchState::Broken(failure) => Err(failure.clone()),
        }
    }

    pub fn find_map<R>(&self, look: impl FnMut(&T) -> Option<R>) -> Option<R> {
        let WatchState::Current(all) = &*self.state.borrow() else { return None };
        all.values().find_map(look)
    }
}
