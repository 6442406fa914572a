//! What the mask hides and what it leaves.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::*;

const VALUE: &str = "q7Zr2mXv9LpT4wKe";

/// One made-up secret in each provider's format, put together here so that no scanner finds it in this file.
pub fn provider_samples() -> Vec<String> {
    let random = |length: usize| VALUE.chars().cycle().take(length).collect::<String>();
    let hex = |length: usize| "3fa9c1e7".chars().cycle().take(length).collect::<String>();
    let prefixed = [
        ("ghp_", 36),
        ("github_pat_", 82),
        ("glpat-", 20),
        ("xoxb-1234-", 24),
        ("hooks.slack.com/services/T01/B02/", 24),
        ("sk_live_", 24),
        ("sk_test_", 24),
        ("whsec_", 32),
        ("sk-ant-api03-", 90),
        ("sk-proj-", 60),
        ("sk-", 48),
        ("AIza", 35),
        ("GOCSPX-", 28),
        ("npm_", 36),
        ("pypi-AgE", 70),
        ("hf_", 34),
        ("dckr_pat_", 27),
        ("hvs.", 24),
    ];
    let others = [
        format!("AKIA{}", random(16).to_uppercase()),
        format!("ghs_4021_eyJ{}.eyJ{}-a.{}_b", random(20), random(30), random(40)),
        format!("SG.{}.{}", random(22), random(43)),
        format!("dop_v1_{}", hex(64)),
        format!("shpat_{}", hex(32)),
        format!("AGE-SECRET-KEY-1{}", random(58).to_uppercase()),
        format!("AccountKey={}==", random(86)),
    ];
    prefixed.iter().map(|(prefix, length)| format!("{prefix}{}", random(*length))).chain(others).collect()
}

pub fn private_key(newline: &str) -> String {
    let line = VALUE.repeat(4);
    let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} RSA PRIVATE KEY-----"));
    [&begin, &line, &line, "Zw9=", &end].join(newline)
}

#[test]
fn every_providers_format_is_hidden_whole() {
    for sample in provider_samples() {
        assert_eq!(mask(&format!("got {sample} back")), "got ******** back");
    }
}

#[test]
fn a_value_is_hidden_wherever_its_place_marks_it() {
    let places = [
        r#"const apiKey = "@";"#,
        "const token: string = '@';",
        "const API_KEY: &'static str = r#\"@\"#;",
        "var dbPassword string = `@`",
        "secret := \"@\"",
        "password = (\n    b'@'\n)",
        r#"{"client_secret":"@"}"#,
        r#"{\"access_token\": \"@\"}"#,
        r#"config["SECRET_KEY"] = "@""#,
        r#"'password' => '@',"#,
        r#"const token = process.env.TOKEN || "@";"#,
        r#"os.environ.get("API_KEY", "@")"#,
        r#"source.setPassword("@");"#,
        r#"#define API_KEY "@""#,
        "<password>@</password>",
        "- name: DB_PASSWORD\n  value: @\n",
        "export AWS_SECRET_ACCESS_KEY=@",
        "PGPASSWORD=@ psql",
        "MY_SERVICE_KEY=@",
        "//registry.example/:_authToken=@",
        "level=info token=@ user=ada",
        "GET /a?api_key=@&page=2",
        "tool --password @ --verbose",
        "  password: @\r\n",
        "password = \"@",
        "curl -H 'Authorization: Bearer @' x",
        "authorization: Basic @",
        "X-Api-Key: @",
    ];
    for place in places {
        let masked = mask(&place.replace('@', VALUE));
        assert_eq!(masked, place.replace('@', MASK));
        assert_eq!(mask(&masked), masked, "masking twice");
    }
}

#[test]
fn doubtful_values_are_hidden_too() {
    let cases = [
        ("DB_PASSWORD=hunter", "DB_PASSWORD=********"),
        ("password=hunter user=ada", "password=******** user=ada"),
        ("password: hunter", "password: ********"),
        ("TOKEN=a,b;c&d e", "TOKEN=******** e"),
        ("PASSWORD=$ecret", "PASSWORD=********"),
        (r#"password = "two words""#, r#"password = "********""#),
        ("postgres://app:p@ss@localhost/db", "postgres://app:********@localhost/db"),
        ("https://0123456789abcdef0123@git.example/a", "https://********@git.example/a"),
    ];
    for (text, masked) in cases {
        assert_eq!(mask(text), masked);
    }
}

#[test]
fn a_private_key_is_hidden_whole_escaped_or_cut() {
    let whole = private_key("\n");
    let cut = [whole[..120].to_owned(), whole[50..].to_owned()];
    for text in ["\n", "\r\n", "\\n", "\\n\" +\n    \"", "\n12:00:01 | "].map(private_key).into_iter().chain(cut) {
        let masked = mask(&text);
        assert!(!masked.contains(&VALUE[..6]) && !masked.contains("Zw9"), "{masked}");
        assert_eq!(masked.lines().count(), text.lines().count());
    }
}

#[test]
fn code_and_prose_about_secrets_stay_readable() {
    for text in [
        "const token = readToken(path);",
        "login(password=user.password)",
        "password: string;",
        "SyntaxError: unexpected token: identifier",
        "if (token === \"comma\") {}",
        "log(\"token: \" + token + \"!\")",
        "password: ${{ secrets.DB_PASSWORD }}",
        "API_KEY=$API_KEY",
        "PWD=/home/ada",
        "3 passed, tokens=120, key=name",
        "test auth::token::expires ... ok",
        "ssh://git@git.example:22/a and https://a.example:8080/@ada",
    ] {
        assert_eq!(mask(text), text);
    }
}

#[test]
fn a_literal_over_several_lines_hides_a_key_and_no_code() {
    assert_eq!(mask(&format!("token = `\n{VALUE}\n{VALUE}==\n`")), "token = `\n********\n********\n`");
    let code = "\nwipe(disk);\nconst a = `x`;\n";
    assert_eq!(mask(&format!("// It ends in `token=`:{code}")), format!("// It ends in `token=`********{code}"));
}

#[test]
fn a_diff_is_masked_side_by_side_and_keeps_its_signs() {
    let diff = |text: &str| Masker::default().mask_diff(text);
    let cases = [
        "+const password =\n+  '%';\n",
        " - name: DB_PASSWORD\n-  value: %\n+  value: %\n",
        "-const password =\n+const label =\n   '%';\n",
    ];
    for case in cases {
        assert_eq!(diff(&case.replace('%', VALUE)), case.replace('%', MASK));
    }
    assert_eq!(diff(&format!("@@ -1 +1 @@ {VALUE}\n")), "@@ -1 +1 @@\n");
    let key = diff(&format!("+{}", private_key("\n+")));
    assert_eq!(key.lines().skip(1).take(3).collect::<Vec<_>>(), ["+********"; 3]);
}

fn knowing(path: &str, text: &str) -> Masker {
    let mut masker = Masker::default();
    masker.learn_file(path, &text.replace('@', VALUE));
    masker
}

#[test]
fn a_known_value_is_hidden_in_any_company_and_spelling() {
    let masker = knowing("conf.py", "API_TOKEN = 'a+@/b'");
    let value = format!("a+{VALUE}/b");
    let in_base64 = |lead: &str| BASE64_STANDARD.encode(format!("{lead}{value}!"));
    let spellings = [value.clone(), format!("a%2B{VALUE}%2Fb"), format!("{}...{}", &value[..9], &value[11..])];
    for spelling in spellings.into_iter().chain(["", "a", "ab"].map(in_base64)) {
        let masked = masker.mask(&format!("<{spelling}>"));
        assert!(masked.replace(MASK, "").len() < 12, "{spelling} became {masked}");
    }
}

#[test]
fn a_value_is_known_as_a_program_would_print_it() {
    let encoded = |text: &str| BASE64_STANDARD.encode(text.replace('@', VALUE));
    let files = [
        ("secret.yaml", format!("kind: Secret\ndata:\n  cookie: {}\n", encoded("@"))),
        ("values.yaml", format!("file: {}\n", encoded("USER=ada\nPASSWORD=@\n"))),
        ("a.sh", format!("curl -H 'Authorization: Basic {}'", encoded("ada:@"))),
        ("a.txt", format!("postgres://app:{VALUE}@localhost/db")),
    ];
    for (path, text) in files {
        let mut masker = Masker::default();
        masker.learn_file(path, &text);
        assert_eq!(masker.mask(&format!("got {VALUE}")), "got ********", "{path}");
    }
}

#[test]
fn a_line_of_a_known_key_is_hidden_alone() {
    for newline in ["\n", "\\n", "\\n\" +\n    \""] {
        assert_eq!(knowing("a.js", &private_key(newline)).mask(&format!("7: {}", VALUE.repeat(4))), "7: ********");
    }
}

#[test]
fn a_text_that_names_a_secret_once_hides_it_everywhere() {
    assert_eq!(mask(&"users = [('ada', '@')]\nTOKEN = '@'".replace('@', VALUE)).matches(MASK).count(), 2);
}

#[test]
fn names_and_plain_words_are_not_learned() {
    let masker = knowing("a.py", "connect(password=password2)\ntoken = 'identifier'\nTOKEN=user2token");
    let text = "password2 identifier user2token";
    assert_eq!(masker.mask(text), text);
}

#[test]
fn a_variable_is_learned_by_its_name_or_its_format() {
    let token = format!("ghp_{VALUE}{VALUE}");
    let mut masker = Masker::default();
    let variables =
        [("NPM_TOKEN", "a\"b'c-9Xk2"), ("ANY", token.as_str()), ("NODE_ENV", "production2"), ("TOKEN", "disabled")];
    for (name, value) in variables {
        masker.learn_variable(name, value);
    }
    assert_eq!(
        masker.mask_values(&format!("a\"b'c-9Xk2 {token} production2 disabled")),
        "******** ******** production2 disabled"
    );
    assert!(!format!("{masker:?}").contains(VALUE));
}

#[test]
fn wrapped_base64_is_hidden_on_every_line() {
    let encoded = BASE64_STANDARD.encode(private_key("\n"));
    let lines: Vec<_> = encoded.as_bytes().chunks(76).map(|line| str::from_utf8(line).unwrap()).collect();
    let masked = mask(&format!("file: |\n  {}\nnext: 1", lines.join("\n  ")));
    assert_eq!(masked.replace(MASK, "").split_whitespace().collect::<Vec<_>>(), ["file:", "|", "next:", "1"]);
}
