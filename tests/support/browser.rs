//! Real Chromium, driven over its DevTools pipe, and the `reviewrun ui` that it looks at.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(90);
const TALLEST_SCREENSHOT: u64 = 2600;
const OPTIONS: [&str; 8] = [
    "--headless",
    "--disable-gpu",
    "--no-first-run",
    "--hide-scrollbars",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--remote-debugging-pipe",
];

/// It is stopped when dropped.
pub struct PageServer {
    pub address: String,
    process: Child,
}

impl PageServer {
    /// `command` is a `reviewrun ui`.
    pub fn start(command: &mut Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let said = BufReader::new(process.stdout.take().unwrap()).lines().next();
        Self { address: said.expect("the page starts").unwrap().replace("Open ", ""), process }
    }

    pub fn at(&self, path: &str) -> String {
        format!("{}{path}", self.address)
    }

    pub fn signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.process), signal).unwrap();
    }
}

impl Drop for PageServer {
    fn drop(&mut self) {
        _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// One tab. Every method panics on failure.
pub struct Browser {
    process: Child,
    answers: BufReader<ChildStdout>,
    session: Option<Value>,
    calls: u64,
    _profile: TempDir,
}

impl Browser {
    pub fn start() -> Self {
        // That installs it.
        super::tools::folder();
        let profile = tempfile::tempdir().unwrap();
        let mut shell = Command::new("sh");
        // Chromium reads calls from descriptor 3, and answers on 4.
        shell.args(["-c", r#"exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#, "sh"]).args(OPTIONS);
        shell.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        shell.arg(format!("--user-data-dir={}", profile.path().display()));
        let mut process = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self { process, answers, session: None, calls: 0, _profile: profile };

        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        let mut attached = browser.call("Target.attachToTarget", json!({"targetId": tab, "flatten": true}));
        browser.session = Some(attached["sessionId"].take());
        browser.emulate(1200, "light");
        browser
    }

    fn try_call(&mut self, method: &str, parameters: Value) -> Result<Value, Value> {
        self.calls += 1;
        let mut call = json!({"id": self.calls, "method": method, "params": parameters});
        if let Some(session) = &self.session {
            call["sessionId"] = session.clone();
        }
        self.process.stdin.as_ref().unwrap().write_all(format!("{call}\0").as_bytes()).unwrap();
        loop {
            let mut message = Vec::new();
            self.answers.read_until(0, &mut message).unwrap();
            assert_eq!(message.pop(), Some(0), "Chromium has ended");
            let mut answer: Value = serde_json::from_slice(&message).unwrap();
            if answer["id"] == self.calls {
                let has_failed = answer["result"].is_null() || !answer["result"]["exceptionDetails"].is_null();
                return if has_failed { Err(answer) } else { Ok(answer["result"].take()) };
            }
        }
    }

    #[track_caller]
    fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.try_call(method, parameters).unwrap()
    }

    fn try_evaluate(&mut self, script: &str) -> Result<Value, Value> {
        let mut answer = self.try_call("Runtime.evaluate", json!({"expression": script, "returnByValue": true}))?;
        Ok(answer["result"]["value"].take())
    }

    #[track_caller]
    pub fn evaluate(&mut self, script: &str) -> Value {
        self.try_evaluate(script).unwrap()
    }

    #[track_caller]
    pub fn wait_until(&mut self, condition: &str) {
        let started = Instant::now();
        // It fails while one page gives way to the next.
        while !self.try_evaluate(&format!("Boolean({condition})")).is_ok_and(|holds| holds == true) {
            assert!(started.elapsed() < PATIENCE, "gave up waiting for {condition} on:\n{}", self.text("body"));
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    /// Until the element is seen with these words, with no reload.
    #[track_caller]
    pub fn wait_for(&mut self, selector: &str, words: &str) {
        let element = format!("document.querySelector({})", json!(selector));
        self.wait_until(&format!("{element}.checkVisibility() && {element}.innerText.includes({})", json!(words)));
    }

    #[track_caller]
    fn load(&mut self, start: impl FnOnce(&mut Self)) {
        self.evaluate("window.isOld = true");
        start(self);
        self.wait_until("!window.isOld && document.readyState === 'complete'");
    }

    #[track_caller]
    pub fn open(&mut self, address: &str) {
        self.load(|browser| _ = browser.call("Page.navigate", json!({"url": address})));
    }

    #[track_caller]
    pub fn click(&mut self, selector: &str) {
        self.evaluate(&format!("document.querySelector({}).click()", json!(selector)));
    }

    /// Clicks what leads to another page.
    #[track_caller]
    pub fn follow(&mut self, selector: &str) {
        self.load(|browser| browser.click(selector));
    }

    #[track_caller]
    pub fn type_into(&mut self, selector: &str, text: &str) {
        self.evaluate(&format!("document.querySelector({}).focus()", json!(selector)));
        self.call("Input.insertText", json!({"text": text}));
    }

    /// The whole text of each element, folded or not.
    #[track_caller]
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let script = format!("[...document.querySelectorAll({})].map(element => element.textContent)", json!(selector));
        serde_json::from_value(self.evaluate(&script)).unwrap()
    }

    #[track_caller]
    pub fn text(&mut self, selector: &str) -> String {
        self.texts(selector).join("\n")
    }

    #[track_caller]
    pub fn expect(&mut self, selector: &str, texts: &[&str]) {
        let shown = self.text(selector);
        for text in texts {
            assert!(shown.contains(text), "no {text:?} in {selector}:\n{shown}\non:\n{}", self.text("body"));
        }
    }

    fn emulate(&mut self, width: u32, scheme: &str) {
        let screen = json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", screen);
        let preferences = json!([{"name": "prefers-color-scheme", "value": scheme}]);
        self.call("Emulation.setEmulatedMedia", json!({"features": preferences}));
    }

    /// Asserts that the page fits and can be read, on a dark phone and a light desktop. Screenshots go to target/tmp/page.
    #[track_caller]
    pub fn look(&mut self, name: &str) {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("page");
        std::fs::create_dir_all(&folder).unwrap();
        for (suffix, width, scheme) in [("-phone", 360, "dark"), ("", 1200, "light")] {
            self.emulate(width, scheme);
            let height = self.evaluate("document.documentElement.offsetHeight").as_u64().unwrap();
            let clip = json!({"x": 0, "y": 0, "width": width, "height": height.min(TALLEST_SCREENSHOT), "scale": 1});
            let picture = self.call("Page.captureScreenshot", json!({"clip": clip, "captureBeyondViewport": true}));
            let picture = BASE64_STANDARD.decode(picture["data"].as_str().unwrap()).unwrap();
            std::fs::write(folder.join(format!("{name}{suffix}.png")), picture).unwrap();
            assert_eq!(self.flaws(), [""; 0], "{name}{suffix}");
        }
    }

    pub fn flaws(&mut self) -> Vec<String> {
        serde_json::from_value(self.evaluate(include_str!("flaws.js"))).unwrap()
    }
}

impl Drop for Browser {
    /// Chromium ends, with all its processes, when its pipe is closed.
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        _ = self.process.wait();
    }
}
