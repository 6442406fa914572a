//! Shows a conclusion to people and to programs.
