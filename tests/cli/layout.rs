//! A folder imports only from those on lines above its own in docs/architecture.md, and `review/` is pure.

use std::path::Path;

use regex::Regex;

#[test]
fn each_folder_imports_only_from_above() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (folder, import) = (Regex::new(r"src/(\w+)/").unwrap(), Regex::new(r#"[^"\w]crate::(\{|\w+)"#).unwrap());
    let manual = std::fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let layers = manual.lines().filter(|line| line.starts_with("src/"));
    let layers: Vec<Vec<_>> =
        layers.map(|line| folder.captures_iter(line).map(|found| found.extract::<1>().1[0]).collect()).collect();
    let depth = |name: &str| {
        layers.iter().position(|layer| layer.contains(&name)).unwrap_or_else(|| panic!("{name} has no line"))
    };

    let mut imports = 0;
    for file in ignore::Walk::new(root.join("src")).map(|entry| entry.unwrap().into_path()) {
        let inner = file.strip_prefix(root).unwrap().to_str().unwrap();
        let Some(own) = folder.captures(inner).filter(|_| inner.ends_with(".rs")) else { continue };
        for found in import.captures_iter(&std::fs::read_to_string(&file).unwrap()) {
            assert!(found[1] == own[1] || depth(&found[1]) < depth(&own[1]), "{inner} imports {}", &found[1]);
            imports += 1;
        }
    }
    assert!(imports > 100);
}

#[test]
fn review_uses_no_library_for_input_or_output() {
    let impure = r"\b(clap|object_store|kube|k8s_openapi|tokio|reqwest|hyper|axum)::|std::(fs|env|process)\b|::now\(";
    let impure = Regex::new(impure).unwrap();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/review");
    let files = ignore::Walk::new(folder).map(|entry| entry.unwrap().into_path());
    let sources: Vec<_> = files.filter(|file| file.extension().is_some_and(|extension| extension == "rs")).collect();
    assert!(sources.len() > 50);
    for file in sources {
        let text = std::fs::read_to_string(&file).unwrap();
        let outside_tests = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        assert_eq!(impure.find(outside_tests).map(|found| found.as_str()), None, "{}", file.display());
    }
}
