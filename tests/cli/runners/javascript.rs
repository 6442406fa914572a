//! node:test, mocha, jest and vitest.
