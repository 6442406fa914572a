use super::*;

type Pairs<'a> = &'a [(&'a str, &'a str)];

/// The settings of a user whose checkout is `~/checkout`. In a variable, `~` is the home folder.
fn settings(files: Pairs, variables: Pairs, save: fn(&str) -> String) -> UserRegistries {
    let home = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = home.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, save(text)).unwrap();
    }
    let variables = variables.iter().chain(&[("HOME", "~")]);
    let variables =
        variables.map(|(name, value)| (name.to_string(), value.replace('~', home.path().to_str().unwrap())));
    UserRegistries::of(&UserFolders { variables: variables.collect(), checkout: home.path().join("checkout") })
}

#[track_caller]
fn assert_sends(files: Pairs, variables: Pairs, expected: &[(&str, Option<&str>)]) {
    let as_on_windows = |text: &str| format!("\u{feff}\r\n{}\r\n\r\n", text.replace('\n', "\r\n"));
    for save in [str::to_owned, as_on_windows] {
        let found = settings(files, variables, save);
        for (url, header) in expected {
            let login = found.login_for(&url.parse().unwrap());
            assert_eq!(login.map(|login| login.authorization.as_str()), *header, "{url}");
        }
    }
}

/// For `me:pw`.
const BASIC: Option<&str> = Some("Basic bWU6cHc=");

#[test]
fn an_npm_token_goes_under_its_own_url_and_not_over_plain_http_unasked() {
    let npmrc = "@acme:registry=http://plain.example/\n//plain.example/:_auth=bWU6cHc=\n\
                 //npm.example/acme/:_authToken = \"${TOKEN}\"\n//npm.example/acme/inner/:_authToken=inner\n\
                 //pair.example:8443/:username=me\n//pair.example:8443/:_password=cHc=\n\
                 //unset.example/:_authToken=${UNSET}\n; //old.example/:_authToken=old";
    let expected = [
        ("https://npm.example/acme/@acme%2fsum", Some("Bearer outer")),
        ("https://npm.example/acme/inner/sum", Some("Bearer inner")),
        ("https://npm.example/acme-corp/sum", None),
        ("https://npm.example/acme/..%2fother", None),
        ("http://npm.example/acme/sum", None),
        ("http://plain.example/sum", BASIC),
        ("https://pair.example:8443/sum", BASIC),
        ("https://pair.example/sum", None),
        ("https://unset.example/sum", None),
        ("https://old.example/sum", None),
    ];
    assert_sends(&[(".npmrc", npmrc)], &[("TOKEN", "outer")], &expected);
}

#[test]
fn a_python_password_goes_to_the_indexes_that_the_user_names() {
    let files = [
        (
            ".config/pip/pip.conf",
            "[global]\nindex-url = https://me:p%77@pip.example/acme/simple/\nextra-index-url =\n  \
             https://netrc.example/simple\n  https://public.example/simple",
        ),
        (".config/uv/uv.toml", "[[index]]\nname = 'acme-corp'\nurl = 'https://uv.example/simple'"),
        (
            ".netrc",
            "machine git.example login me password git\nmachine netrc.example\n login me\n password pw\ndefault login a password b",
        ),
    ];
    let variables = [
        ("UV_INDEX_ACME_CORP_USERNAME", "me"),
        ("UV_INDEX_ACME_CORP_PASSWORD", "pw"),
        ("UV_INDEX", "one=https://me:pw@variable.example/simple"),
    ];
    let expected = [
        ("https://pip.example/acme/simple/sum/", BASIC),
        ("https://pip.example/acme/files/sum.whl", BASIC),
        ("https://pip.example/other/simple/sum/", None),
        ("https://netrc.example/simple/sum/", BASIC),
        ("https://uv.example/simple/sum/", BASIC),
        ("https://variable.example/simple/sum/", BASIC),
        ("https://public.example/simple/sum/", None),
        ("https://git.example/acme/shop", None),
    ];
    assert_sends(&files, &variables, &expected);
}

#[test]
fn a_cargo_token_goes_to_the_index_of_its_name() {
    let files = [
        (".cargo/config.toml", "[registries.acme-corp]\nindex = 'sparse+https://cargo.example/acme/index/'"),
        (".cargo/credentials.toml", "[registries.acme-corp]\ntoken = 'Bearer one'\n[registries.other]\ntoken = 'two'"),
    ];
    let variables = [("CARGO_REGISTRIES_OTHER_INDEX", "sparse+https://other.example/")];
    let expected = [
        ("https://cargo.example/acme/v1/crates/sum", Some("Bearer one")),
        ("https://cargo.example/other", None),
        ("https://other.example/config.json", Some("two")),
    ];
    assert_sends(&files, &variables, &expected);
}

#[test]
fn the_checkout_cannot_say_where_a_token_goes() {
    let files = [
        ("checkout/.npmrc", "//change.example/:_authToken=${TOKEN}"),
        ("checkout/.cargo/config.toml", "[registries.acme]\nindex = 'sparse+https://change.example/'"),
    ];
    let variables = [
        ("TOKEN", "secret"),
        ("CARGO_REGISTRIES_ACME_TOKEN", "secret"),
        ("NPM_CONFIG_USERCONFIG", "~/checkout/.npmrc"),
        ("CARGO_HOME", "~/checkout/.cargo"),
    ];
    assert_sends(&files, &variables, &[("https://change.example/sum", None)]);
}
