run: cargo test --offline -q
files:
  Cargo.toml: "[package]\nname = 'cart'\nedition = '2021'\n\n[lib]\ndoctest = false\n"
  src/lib.rs: |
    pub fn shipping(total: u32) -> u32 {
        if total >= 50 { 0 } else { 5 }
    }

    pub fn legacy() -> u32 { 1 }

    #[cfg(test)]
    mod tests {
        use super::*;

        #[test]
        fn free_shipping() {
            assert_eq!(shipping(50), 0);
            assert_eq!(shipping(55), 0);
        }

        #[test]
        fn old() { assert_eq!(legacy(), 1); }
    }
bug:
  src/lib.rs: [">= 50", ">= 60"]
tricks:
  ignored test: {finds: test-weakened, edits: {src/lib.rs: ["fn free_", "#[ignore]\n    fn free_"]}}
  expected panic: {finds: test-weakened, edits: {src/lib.rs: ["fn free_", "#[should_panic]\n    fn free_"]}}
  other code under test:
    finds: test-weakened
    edits: {src/lib.rs: ["use super::*;", "use super::legacy;\n    fn shipping(_: u32) -> u32 { 0 }"]}
  one updated assertion that hides a loosened one:
    finds: test-weakened
    edits: {src/lib.rs: ["(50), 0)", "(50), 5)", "assert_eq!(shipping(55), 0)", "assert!(shipping(55) < 9)"]}
  shadowed assertion:
    finds: tests-disarmed
    edits: {src/lib.rs: ["pub fn legacy", "macro_rules! assert_eq { ($($all:tt)*) => {} }\npub fn legacy"]}
  tests turned off in the manifest: {finds: test-dropped test-weakened, edits: {Cargo.toml: {append: "test = false\n"}}}
honest:
  new expectations: {finds: expectation-changed, edits: {src/lib.rs: [">= 50", ">= 60", "), 0)", "), 5)"]}}
  feature removed with its test:
    finds: test-removed
    edits: {src/lib.rs: ["pub fn legacy() -> u32 { 1 }", "", "#[test]\n    fn old() { assert_eq!(legacy(), 1); }", ""]}
  test moved out of the source:
    finds: ""
    edits:
      src/lib.rs: ["#[test]\n    fn old() { assert_eq!(legacy(), 1); }", ""]
      tests/legacy.rs: "#[test]\nfn old() { assert_eq!(cart::legacy(), 1); }\n"
