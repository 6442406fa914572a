//! Git repositories, folders and patches, read as a change.
