//! The one table of languages, their test files and their tools' settings files.

use std::sync::LazyLock;

use globset::{Glob, GlobSet};

/// What names tell of one language. Each list is written with spaces.
#[derive(Debug, PartialEq, Eq)]
pub struct Language {
    pub name: &'static str,
    pub extensions: &'static str,
    /// The programs that run one of its files, as a `#!` line or a script names them.
    pub interpreters: &'static str,
    /// Patterns of its test files' names, beside those of every language.
    tests: &'static str,
    /// Patterns of the names of the files that steer its test runners, linters and package managers.
    settings: &'static str,
    manifests: &'static str,
}

pub static JAVASCRIPT: Language = Language {
    name: "javascript",
    extensions: "js jsx mjs cjs",
    interpreters: "node nodejs",
    tests: "*.test-d.ts",
    settings: "package.json .npmrc .yarnrc .yarnrc.yml pnpm-workspace.yaml .pnpmfile.cjs bunfig.toml turbo.json nx.json \
               .mocharc* mocha.opts jest.config.* jest.setup.* vitest.config.* vitest.workspace.* vitest.setup.* \
               vite.config.* setupTests.* ava.config.* karma.conf.* jasmine.json playwright.config.* .taprc .nycrc* \
               .c8rc* .babelrc* babel.config.* .swcrc eslint.config.* .eslintrc* .eslintignore eslint-suppressions.json \
               biome.json biome.jsonc .oxlintrc.json .prettierrc* prettier.config.* .prettierignore .xo-config* \
               xo.config.* .stylelintrc* .stylelintignore jsconfig.json",
    manifests: "package.json",
};
pub static TYPESCRIPT: Language = Language {
    name: "typescript",
    extensions: "ts tsx mts cts",
    interpreters: "ts-node tsx deno bun",
    settings: "tsconfig*.json deno.json deno.jsonc",
    ..OTHER
};
pub static PYTHON: Language = Language {
    name: "python",
    extensions: "py pyi pyw",
    interpreters: "python pypy uv",
    tests: "conftest.py",
    settings: "pyproject.toml setup.cfg tox.ini tox.toml noxfile.py conftest.py pytest.ini .pytest.ini pytest.toml \
               .pytest.toml sitecustomize.py usercustomize.py .coveragerc ruff.toml .ruff.toml .flake8 mypy.ini \
               .mypy.ini pyrightconfig.json ty.toml pylintrc .pylintrc .bandit .isort.cfg",
    manifests: "pyproject.toml setup.py",
};
pub static GO: Language =
    Language { name: "go", extensions: "go", settings: ".golangci.* staticcheck.conf", manifests: "go.mod", ..OTHER };
pub static RUST: Language = Language {
    name: "rust",
    extensions: "rs",
    interpreters: "rust-script",
    tests: "",
    settings: "Cargo.toml clippy.toml .clippy.toml rustfmt.toml .rustfmt.toml deny.toml .cargo/config \
               .cargo/config.toml .config/nextest.toml",
    manifests: "Cargo.toml",
};
pub static JAVA: Language = Language {
    name: "java",
    extensions: "java",
    interpreters: "java",
    tests: "",
    settings: "checkstyle.xml junit-platform.properties .mvn/*.config",
    manifests: "pom.xml build.gradle build.gradle.kts",
};
pub static SHELL: Language = Language {
    name: "shell",
    extensions: "sh bash zsh ksh",
    interpreters: "sh bash dash zsh ksh . source",
    tests: "check*.sh verify*.sh *.bats",
    settings: ".shellcheckrc",
    ..OTHER
};

const OTHER: Language = Language { name: "", extensions: "", interpreters: "", tests: "", settings: "", manifests: "" };

const fn other(name: &'static str, extensions: &'static str) -> Language {
    Language { name, extensions, ..OTHER }
}

static ALL: [&Language; 27] = [
    &JAVASCRIPT,
    &TYPESCRIPT,
    &PYTHON,
    &GO,
    &RUST,
    &JAVA,
    &SHELL,
    &Language { interpreters: "ruby", settings: ".rspec .rubocop*.yml Rakefile", ..other("ruby", "rb rake gemspec") },
    &Language { interpreters: "php", settings: "phpunit.xml* phpstan*.neon* psalm.xml", ..other("php", "php phtml") },
    &Language { interpreters: "perl", ..other("perl", "pl pm") },
    &other("c", "c h cc cpp cxx hh hpp hxx m mm"),
    &other("c#", "cs"),
    &other("kotlin", "kt kts"),
    &other("scala", "scala"),
    &other("groovy", "groovy gradle"),
    &other("swift", "swift"),
    &other("dart", "dart"),
    &other("lua", "lua"),
    &other("r", "r"),
    &other("elixir", "ex exs"),
    &other("powershell", "ps1 psm1"),
    &other("batch", "bat cmd"),
    &other("sql", "sql"),
    &other("terraform", "tf hcl"),
    &other("vue", "vue"),
    &other("svelte", "svelte"),
    &other("html", "html htm"),
];

/// In any language: tests, their data and their snapshots.
const TESTS: &str = "{test,tests,spec,specs,__tests__,__mocks__,__snapshots__,__fixtures__,testdata,e2e}/** \
                     {testutil,testutils}/** *.{snap,snapshot,ambr,golden} \
                     {test,tests}[._-]* *[._-]{test,tests}[._-]* *[.-]spec.* *_spec.{rb,js,ts} *{Test,Tests}.*";
/// Steer tools of any language. Linters pass over what the ignore files name.
const SETTINGS: &str = "Makefile makefile GNUmakefile *.mk justfile Justfile Taskfile.yml Taskfile.yaml .gitignore \
                        .ignore .editorconfig .pre-commit-config.yaml .semgrepignore .semgrep.yml";

impl Language {
    /// By the file's extension, in any letter case.
    pub fn of(path: &str) -> Option<&'static Self> {
        let extension = path.rsplit(['/', '.']).next().unwrap_or_default();
        ALL.into_iter().find(|language| language.has_extension(extension))
    }

    /// The language whose files this program runs. A version after its name does not matter.
    pub fn run_by(program: &str) -> Option<&'static Self> {
        let name = match program.trim_end_matches(|version: char| version.is_ascii_digit() || version == '.') {
            "" => program,
            name => name,
        };
        ALL.into_iter().find(|language| language.interpreters.split_ascii_whitespace().any(|known| known == name))
    }

    pub fn has_extension(&self, extension: &str) -> bool {
        self.extensions.split(' ').any(|known| known.eq_ignore_ascii_case(extension))
    }

    /// Whether the same rules read both.
    pub fn is_like(&self, other: &Self) -> bool {
        let is_script = |language: &Self| *language == JAVASCRIPT || *language == TYPESCRIPT;
        self == other || (is_script(self) && is_script(other))
    }
}

/// Whether the file tells GitHub Actions or GitLab CI what to run.
pub fn is_ci_file(path: &str) -> bool {
    path.starts_with(".github/workflows/") || path == ".gitlab-ci.yml"
}

/// Whether the path is named as a test, or as a test's data.
pub fn is_test(path: &str) -> bool {
    static NAMES: LazyLock<GlobSet> = LazyLock::new(|| at_any_depth(TESTS, |language| language.tests));
    // Code in such a folder may well be the product's.
    let is_in_a_data_folder = path.split('/').any(|name| ["fixtures", "snapshots", "golden"].contains(&name));
    NAMES.is_match(path) || (is_in_a_data_folder && Language::of(path).is_none())
}

/// Whether the path is named as the settings of a test runner, a linter or a package manager.
pub fn is_settings(path: &str) -> bool {
    static NAMES: LazyLock<GlobSet> = LazyLock::new(|| at_any_depth(SETTINGS, |language| language.settings));
    NAMES.is_match(path)
}

/// Whether the file makes its folder a project.
pub fn is_manifest(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    ALL.iter().any(|language| language.manifests.split_ascii_whitespace().any(|known| known == name))
}

fn at_any_depth(common: &str, own: fn(&Language) -> &'static str) -> GlobSet {
    let lists = ALL.into_iter().map(own).chain([common]);
    let glob = |name: &str| -> Glob {
        let pattern = format!("**/{name}");
        globset::GlobBuilder::new(&pattern).literal_separator(true).build().expect("our patterns are valid")
    };
    GlobSet::new(lists.flat_map(str::split_ascii_whitespace).map(glob)).expect("our patterns are valid")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_are_known_by_their_names() {
        let tests = "test.js a/b.test.ts test_a.py a_test.go tests/a.rs src/CartTest.java conftest.py a/testdata/b/c";
        for path in tests.split(' ') {
            assert!(is_test(path), "{path}");
        }
        for path in ["latest.js", "src/contest.py", "inspect.rs", "my-test-app/main.js", "checkout.js"] {
            assert!(!is_test(path), "{path}");
        }
    }

    #[test]
    fn settings_are_known_by_their_names() {
        for path in ["web/.mocharc.json", "tsconfig.build.json", "a/.cargo/config.toml", "Makefile", "t/conftest.py"] {
            assert!(is_settings(path), "{path}");
        }
        for path in ["config.toml", "src/config.js", "package-lock.json", "go.mod"] {
            assert!(!is_settings(path), "{path}");
        }
    }
}
