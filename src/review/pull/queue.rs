//! Which pull requests a merge-queue group contains. Only their decisions reach it.

use crate::review::ids::CommitId;

/// A commit that a merge queue has built to test one pull request, on top of those ahead of it.
#[derive(Clone, Debug, PartialEq)]
pub struct QueueGroup {
    /// Its ref, in full.
    pub name: String,
    pub number: u32,
    pub base: String,
    pub head: CommitId,
}

impl QueueGroup {
    /// The numbers of its own pull request and of those ahead of it. `first_parents` are its commits since the base.
    ///
    /// Each group is built on the one ahead of it, whatever the merge method.
    pub fn contents(&self, all: &[&Self], first_parents: &[CommitId]) -> Vec<u32> {
        let is_contained = |other: &&&Self| {
            other.base == self.base && (other.head == self.head || first_parents.contains(&other.head))
        };
        all.iter().filter(is_contained).map(|other| other.number).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_contains_only_what_it_is_built_on() {
        let group = |number, base: &str, head: &str| QueueGroup {
            name: String::new(),
            number,
            base: base.into(),
            head: head.into(),
        };
        let groups = [group(1, "main", "a"), group(2, "main", "b"), group(3, "main", "c"), group(4, "next", "a")];
        let all: Vec<_> = groups.iter().collect();
        let cases: [(&str, usize, &[&str], &[u32]); 4] = [
            ("the first", 0, &["a"], &[1]),
            ("behind one", 1, &["b", "a"], &[1, 2]),
            ("rebuilt without the second", 2, &["c", "a"], &[1, 3]),
            ("alone, so its history was not read", 3, &[], &[4]),
        ];
        for (name, index, parents, expected) in cases {
            let parents: Vec<_> = parents.iter().copied().map(Into::into).collect();
            assert_eq!(groups[index].contents(&all, &parents), expected, "{name}");
        }
    }
}
