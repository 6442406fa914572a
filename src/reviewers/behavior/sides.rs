//! One thing for the base, and one for the head.

use std::ops::{Index, IndexMut};

use crate::review::change::Side;

pub const BOTH: [Side; 2] = [Side::Base, Side::Head];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct BySide<T> {
    pub base: T,
    pub head: T,
}

impl<T> BySide<T> {
    pub fn of(mut make: impl FnMut(Side) -> T) -> Self {
        Self { base: make(Side::Base), head: make(Side::Head) }
    }
}

impl<T> Index<Side> for BySide<T> {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        match side {
            Side::Base => &self.base,
            Side::Head => &self.head,
        }
    }
}

impl<T> IndexMut<Side> for BySide<T> {
    fn index_mut(&mut self, side: Side) -> &mut T {
        match side {
            Side::Base => &mut self.base,
            Side::Head => &mut self.head,
        }
    }
}
