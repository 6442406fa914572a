//! A real Gitea, installed on first use. It starts with one user, and one private organization.

use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::{LazyLock, Mutex, mpsc};
use std::time::{Duration, Instant};
use std::{env, thread};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::repo::Repo;

pub const USER: &str = "maintainer";
pub const ORGANIZATION: &str = "acme";

static TOOLS: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("gitea");
    succeed(Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/install-gitea")).arg(&folder));
    folder
});

/// The user's PATH, after Gitea, Git LFS, uv and a Python with setuptools-scm.
pub fn path() -> String {
    format!("{0}/bin:{0}/venv/bin:{1}", TOOLS.display(), env::var("PATH").unwrap())
}

/// How many items it gives in one page. It is low, so that most lists take several.
const PAGE: usize = 3;

/// It ends when dropped, or with the tests.
pub struct Gitea {
    /// `HOST:PORT`
    pub address: String,
    /// The user's, with every right.
    pub token: String,
    /// The certificate of the authority that signed the server's.
    pub authority: PathBuf,
    scheme: &'static str,
    process: Mutex<Child>,
    folder: TempDir,
}

impl Gitea {
    /// On loopback, under an authority of its own.
    pub fn start() -> Self {
        Self::start_on("127.0.0.1", None)
    }

    /// On loopback, with no TLS, for a client inside the tests' own process.
    pub fn start_plain() -> Self {
        Self::launch("http", "127.0.0.1", None)
    }

    /// `authority` is a certificate, whose key lies beside it and ends in `.key`.
    pub fn start_on(ip: &str, authority: Option<&Path>) -> Self {
        Self::launch("https", ip, authority)
    }

    fn launch(scheme: &'static str, ip: &str, authority: Option<&Path>) -> Self {
        let folder = TempDir::new().unwrap();
        let authority = certify(folder.path(), ip, authority);
        let port = TcpListener::bind((ip, 0)).unwrap().local_addr().unwrap().port();
        fs::write(folder.path().join("app.ini"), settings(folder.path(), scheme, ip, port)).unwrap();
        succeed(program(folder.path()).arg("migrate"));
        let token = create_user(folder.path(), USER, &[]);
        let process = Mutex::new(serve(folder.path()));
        let gitea = Self { address: format!("{ip}:{port}"), token, authority, scheme, process, folder };
        gitea.await_port();
        gitea.api("POST", "orgs", &json!({"username": ORGANIZATION, "visibility": "private"}));
        gitea
    }

    fn await_port(&self) {
        let deadline = Instant::now() + Duration::from_secs(120);
        while TcpStream::connect(&self.address).is_err() {
            let is_starting = self.process.lock().unwrap().try_wait().unwrap().is_none() && Instant::now() < deadline;
            assert!(is_starting, "{}", fs::read_to_string(self.folder.path().join("output")).unwrap());
            thread::sleep(Duration::from_millis(100));
        }
    }

    /// Restarts it with Gitea's own page size.
    pub fn use_full_pages(&self) {
        let path = self.folder.path().join("app.ini");
        let settings = fs::read_to_string(&path).unwrap();
        fs::write(path, settings.replace(&format!("MAX_RESPONSE_ITEMS = {PAGE}\n"), "")).unwrap();
        self.crash_for(Duration::ZERO);
    }

    /// How many calls its API has had.
    pub fn requests(&self) -> u64 {
        let log = fs::read_to_string(self.folder.path().join("access.log")).unwrap();
        log.lines().filter(|line| line.contains(" /api/v1/")).count() as u64
    }

    /// Kills the server, and starts it again after this long.
    pub fn crash_for(&self, outage: Duration) {
        self.kill();
        thread::sleep(outage);
        *self.process.lock().unwrap() = serve(self.folder.path());
        self.await_port();
    }

    fn kill(&self) {
        if let Ok(mut process) = self.process.lock() {
            _ = process.kill();
            _ = process.wait();
        }
    }

    pub fn url(&self) -> String {
        format!("{}://{}", self.scheme, self.address)
    }

    /// Adds an administrator of the whole site, and gives its token.
    pub fn create_administrator(&self, name: &str) -> String {
        create_user(self.folder.path(), name, &["--admin"])
    }

    /// Calls a path under `/api/v1/`, and gives the status and the answer. `login` is `NAME:TOKEN` or `NAME:PASSWORD`.
    pub fn call(&self, login: &str, method: &str, path: &str, body: &Value) -> (u16, Value) {
        let mut curl = Command::new("curl");
        curl.args(["--silent", "--show-error", "--write-out", "\n%{http_code}", "--noproxy", "*", "--cacert"]);
        curl.arg(&self.authority).args(["--user", login, "--request", method]);
        if !body.is_null() {
            curl.args(["--header", "Content-Type: application/json", "--data", &body.to_string()]);
        }
        let output = succeed(curl.arg(format!("{}/api/v1/{path}", self.url())));
        let (answer, status) = output.rsplit_once('\n').unwrap();
        (status.parse().unwrap(), serde_json::from_str(answer).unwrap_or_default())
    }

    /// As [`Self::call`], and expects success.
    #[track_caller]
    pub fn api_as(&self, login: &str, method: &str, path: &str, body: &Value) -> Value {
        let (status, answer) = self.call(login, method, path, body);
        assert!(status < 300, "{method} {path}: {status} {answer}");
        answer
    }

    /// As the user.
    #[track_caller]
    pub fn api(&self, method: &str, path: &str, body: &Value) -> Value {
        self.api_as(&format!("{USER}:{}", self.token), method, path, body)
    }

    /// Every page of a list, as the user. The path ends in `?` or `&`.
    pub fn list(&self, path: &str) -> Vec<Value> {
        let page = |number| self.api("GET", &format!("{path}limit={PAGE}&page={number}"), &Value::Null);
        let pages = (1..100).map(|number| page(number).as_array().cloned().unwrap_or_default());
        pages.take_while(|page| !page.is_empty()).flatten().collect()
    }

    /// Makes an empty private repository, and gives its URL.
    pub fn create_repository(&self, name: &str) -> String {
        self.api("POST", &format!("orgs/{ORGANIZATION}/repos"), &json!({"name": name, "private": true}));
        format!("{}/{ORGANIZATION}/{name}.git", self.url())
    }

    /// Pushes `main`, and `topic`, which turns `data/prices.csv` from `old` to `new`. That and `logo.psd` are in LFS.
    pub fn push_lfs_change(&self, repo: &Repo, url: &str) {
        repo.write(".gitattributes", "*.csv filter=lfs -text\n*.psd filter=lfs -text\n");
        repo.write("data/prices.csv", "old\n").write("logo.psd", "a picture\n");
        let script = format!(
            "git add --all; git commit --quiet --message=Start; git switch --quiet --create topic
            echo new >data/prices.csv; git commit --quiet --all --message=Update
            git remote add origin {url}; git lfs push --all origin; git push --quiet --no-verify origin main topic"
        );
        self.shell(repo.path(), &script);
    }

    /// The variables of a user whose tools trust this server and whose git signs in to it. It fills `home`.
    pub fn user_at(&self, home: &Path) -> Vec<(&'static str, String)> {
        let settings = "[credential]\nhelper = store\n[user]\nname = Test\nemail = test@reviewrun.example\n\
                        [filter \"lfs\"]\nprocess = git-lfs filter-process\nclean = git-lfs clean -- %f\nrequired = true\n";
        fs::write(home.join(".gitconfig"), settings).unwrap();
        fs::write(home.join(".git-credentials"), format!("{}://{USER}:{}@{}\n", self.scheme, self.token, self.address))
            .unwrap();
        let trust = ["CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "CARGO_HTTP_CAINFO"];
        let mut variables = trust.map(|name| (name, self.authority.display().to_string())).to_vec();
        let rustup = env::var("RUSTUP_HOME").unwrap_or_else(|_| format!("{}/.rustup", env::var("HOME").unwrap()));
        variables.extend([("HOME", home.display().to_string()), ("PATH", path()), ("RUSTUP_HOME", rustup)]);
        variables
    }

    /// Runs a script in `folder` as such a user, with the token in `$TOKEN`, and gives its output.
    pub fn shell(&self, folder: &Path, script: &str) -> String {
        let home = TempDir::new().unwrap();
        let mut shell = Command::new("sh");
        shell.current_dir(folder).env_clear().envs(self.user_at(home.path())).env("TOKEN", &self.token);
        succeed(shell.args(["-ec", script]))
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Gives its token.
fn create_user(folder: &Path, name: &str, options: &[&str]) -> String {
    let user = format!("admin user create --username {name} --email {name}@git.example --random-password");
    let created = succeed(
        program(folder).args(user.split(' ')).args(["--must-change-password=false", "--access-token"]).args(options),
    );
    let line = created.lines().find(|line| line.contains("Access token")).unwrap();
    line.split(' ').next_back().unwrap().to_owned()
}

/// From a thread that never ends, since bubblewrap would end with it.
fn serve(folder: &Path) -> Child {
    let log = File::create(folder.join("output")).unwrap();
    let mut command = program(folder);
    command.arg("web").stdout(log.try_clone().unwrap()).stderr(log);
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        sender.send(command.spawn()).unwrap();
        loop {
            thread::park();
        }
    });
    receiver.recv().unwrap().unwrap()
}

/// Gitea refuses to run as root, so it gets a user namespace. It ends with bubblewrap, and so do its children.
fn program(folder: &Path) -> Command {
    let mut command = Command::new("bwrap");
    command.args(["--dev-bind", "/", "/", "--unshare-user", "--uid", "1000", "--unshare-pid", "--die-with-parent"]);
    command
        .arg(TOOLS.join("conda/bin/gitea"))
        .arg("--work-path")
        .arg(folder)
        .arg("--config")
        .arg(folder.join("app.ini"));
    command.env_clear().env("PATH", env::var("PATH").unwrap()).env("HOME", folder).env("USER", "git");
    command
}

fn settings(folder: &Path, scheme: &str, ip: &str, port: u16) -> String {
    let folder = folder.display();
    format!(
        "[server]\nPROTOCOL = {scheme}\nHTTP_ADDR = {ip}\nHTTP_PORT = {port}\nROOT_URL = {scheme}://{ip}:{port}/\n\
         LOCAL_ROOT_URL = {scheme}://{ip}:{port}/\nCERT_FILE = {folder}/server.crt\nKEY_FILE = {folder}/server.key\n\
         DISABLE_SSH = true\nOFFLINE_MODE = true\nLFS_START_SERVER = true\n\
         [database]\nDB_TYPE = sqlite3\nSQLITE_JOURNAL_MODE = WAL\n[security]\nINSTALL_LOCK = true\n\
         [api]\nMAX_RESPONSE_ITEMS = {PAGE}\n[webhook]\nALLOWED_HOST_LIST = private\n\
         [cron.update_checker]\nENABLED = false\n[log]\nLEVEL = warn\nlogger.access.MODE = calls\n\
         [log.calls]\nMODE = file\nLEVEL = info\nFILE_NAME = {folder}/access.log\n"
    )
}

/// Writes `server.crt` and `server.key`, and gives the authority's certificate.
fn certify(folder: &Path, ip: &str, authority: Option<&Path>) -> PathBuf {
    let request = |name: &str| {
        let mut openssl = Command::new("openssl");
        openssl
            .current_dir(folder)
            .args("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2".split(' '));
        openssl.args([
            "-subj",
            &format!("/CN={name}"),
            "-keyout",
            &format!("{name}.key"),
            "-out",
            &format!("{name}.crt"),
        ]);
        openssl
    };
    let authority = authority.map(Path::to_owned).unwrap_or_else(|| {
        succeed(request("authority").args(["-addext", "keyUsage=critical,keyCertSign"]));
        folder.join("authority.crt")
    });
    let mut server = request("server");
    server.arg("-CA").arg(&authority).arg("-CAkey").arg(authority.with_extension("key"));
    succeed(server.args([
        "-addext",
        &format!("subjectAltName=IP:{ip},DNS:localhost"),
        "-addext",
        "basicConstraints=CA:FALSE",
    ]));
    authority
}

#[track_caller]
fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(output.status.success(), "{:?}: {out}{err}", command.get_args());
    out
}
