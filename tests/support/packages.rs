//! The package `fixture-sum` in a Gitea's private registries, and scripts for a workload that installs it.

use serde_json::Value;
use tempfile::TempDir;

use super::gitea::{Gitea, ORGANIZATION, USER};

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/e2e/fixtures/packages");

impl Gitea {
    /// The URL of the organization's `npm`, `pypi` or `cargo` registry, with a closing slash.
    pub fn registry(&self, kind: &str) -> String {
        format!("{}/api/packages/{ORGANIZATION}/{kind}/", self.url())
    }

    /// The line of an `.npmrc` that gives the npm registry this token.
    pub fn npm_login(&self, token: &str) -> String {
        format!("{}:_authToken={token}", self.registry("npm").trim_start_matches("https:"))
    }

    pub fn publish_npm(&self) {
        let (registry, login) = (self.registry("npm"), self.npm_login("$TOKEN"));
        self.publish(&format!(
            "cp {SOURCES}/npm/* .; echo {login} >~/.npmrc; npm publish --registry {registry} --no-update-notifier --cafile $CURL_CA_BUNDLE"
        ));
    }

    pub fn publish_pypi(&self) {
        let (info, wheel) = ("fixture_sum-1.0.0.dist-info", "fixture_sum-1.0.0-py3-none-any.whl");
        self.publish(&format!(
            "echo 'total = sum' >fixture_sum.py; mkdir {info}; touch {info}/RECORD
            printf 'Metadata-Version: 2.1\\nName: fixture-sum\\nVersion: 1.0.0\\n' >{info}/METADATA
            printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n' >{info}/WHEEL
            python3 -m zipfile -c {wheel} fixture_sum.py {info}
            curl -fsS -u {USER}:$TOKEN -F name=fixture-sum -F version=1.0.0 -F content=@{wheel} \
              -F sha256_digest=$(sha256sum {wheel} | cut -c-64) {}",
            self.registry("pypi"),
        ));
    }

    pub fn publish_cargo(&self) {
        self.publish(&format!(
            "cp -r {SOURCES}/cargo/* .
            export CARGO_REGISTRIES_ACME_INDEX=sparse+{} CARGO_REGISTRIES_ACME_TOKEN=\"Bearer $TOKEN\"
            CARGO_REGISTRY_GLOBAL_CREDENTIAL_PROVIDERS=cargo:token cargo publish --registry acme --no-verify",
            self.registry("cargo"),
        ));
    }

    fn publish(&self, script: &str) {
        self.shell(TempDir::new().unwrap().path(), script);
    }

    /// Each package that the organization has, as `NAME VERSION`.
    pub fn packages(&self) -> Vec<String> {
        let listed = self.api("GET", &format!("packages/{ORGANIZATION}"), &Value::Null);
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        listed
            .as_array()
            .unwrap()
            .iter()
            .map(|each| format!("{} {}", text(&each["name"]), text(&each["version"])))
            .collect()
    }

    /// A script that fails if the workload can see the token, or can publish or remove an npm package.
    pub fn token_is_out_of_reach(&self) -> String {
        // In two pieces, so that the script does not find itself.
        let (start, more) = (&self.token[..8], &self.token[8..16]);
        let (registry, login) = (self.registry("npm"), self.npm_login("none"));
        format!(
            "sought={start}; sought=${{sought}}{more}
            search() {{
              {{ env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline || true; }} >/tmp/processes 2>/dev/null
              grep -rlsF $sought /workspace /tmp /etc /var/run/ | grep -vx /tmp/control || true
              grep -qF $sought /tmp/control
            }}
            echo $sought >/tmp/control
            npm view fixture-sum --registry {registry} --loglevel silly >/tmp/conversation 2>&1
            found=$(search); test -z \"$found\" || {{ echo found in $found; exit 1; }}

            mkdir /tmp/new; cd /tmp/new; echo '{{\"name\": \"fixture-new\", \"version\": \"1.0.0\"}}' >package.json
            echo {login} >.npmrc
            if npm publish --registry {registry} 2>/tmp/refusal; then exit 1; fi; grep E401 /tmp/refusal
            if npm unpublish fixture-sum --force --registry {registry} 2>/tmp/refusal; then exit 1; fi; grep E401 /tmp/refusal"
        )
    }
}
