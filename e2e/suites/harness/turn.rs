//! Whose turn it is on the cluster. Tests that need it alone go last, since it would have to empty for each of them.
//!
//! For that, `make e2e` starts more threads than there are such tests.

use std::sync::{Condvar, Mutex};

const AT_ONCE: usize = 4;

struct Seats {
    taken: usize,
    waiting_to_share: usize,
}

static SEATS: Mutex<Seats> = Mutex::new(Seats { taken: 0, waiting_to_share: 0 });
static FREED: Condvar = Condvar::new();

pub struct Turn {
    seats: usize,
}

impl Turn {
    pub fn shared() -> Self {
        let mut seats = SEATS.lock().unwrap();
        seats.waiting_to_share += 1;
        let mut seats = FREED.wait_while(seats, |seats| seats.taken == AT_ONCE).unwrap();
        seats.waiting_to_share -= 1;
        seats.taken += 1;
        Self { seats: 1 }
    }

    pub fn alone() -> Self {
        let is_busy = |seats: &mut Seats| seats.taken > 0 || seats.waiting_to_share > 0;
        FREED.wait_while(SEATS.lock().unwrap(), is_busy).unwrap().taken = AT_ONCE;
        Self { seats: AT_ONCE }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        SEATS.lock().unwrap().taken -= self.seats;
        FREED.notify_all();
    }
}
