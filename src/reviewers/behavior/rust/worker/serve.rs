// Runs scenarios inside a test binary, one for each line of its input.
//
// The files here are joined into the body of one module in the project's crate, which may be of any
// edition and `no_std`.

extern crate std;

use self::std::cell::Cell;
use self::std::collections::HashMap;
use self::std::convert::TryFrom;
use self::std::fmt::{Debug, Display};
use self::std::fs::{self, File, OpenOptions};
use self::std::io::Write;
use self::std::panic::{self, AssertUnwindSafe};
use self::std::prelude::v1::*;
use self::std::sync::{Arc, Mutex};
use self::std::time::{Duration, Instant};
use self::std::{env, format, process, thread, write, writeln};

const HANG_TIME: Duration = Duration::from_secs(2);
/// For code that waits, and so uses no processor time.
const WAIT_TIME: Duration = Duration::from_secs(20);
const TICK: Duration = Duration::from_millis(10);
const MOST_ITEMS: usize = 50;
const MOST_PARTS: usize = 100;
const MOST_DEPTH: usize = 2;
const MOST_ROWS: usize = 500;
const LONGEST_TEXT: usize = 3000;

pub struct Project {
    /// The files that hold the tests' own code, each with the line on which it starts.
    pub test_code: &'static [(&'static str, u32)],
    /// The types whose derived `Debug` shows private fields.
    pub private_types: &'static [&'static str],
}

/// One run of one scenario.
#[derive(Default)]
pub struct State {
    private_types: &'static [&'static str],
    row: usize,
    is_recording: bool,
    /// The words of each value to use, by its hook.
    values: HashMap<usize, Vec<String>>,
    holes: Vec<String>,
    rows: Vec<String>,
    row_count: usize,
    /// The name of the step that is under way.
    step: Option<&'static str>,
    parts: Vec<String>,
    /// How many getters lie between a variable and the value that is being looked at.
    depth: usize,
}

pub type Run = self::std::cell::RefCell<State>;
pub type Scenario = (usize, fn(&Run));

type Panic = Box<dyn self::std::any::Any + Send>;

/// Ends a run whose values do not fit their types.
struct Unfit;

/// Answers each line of the input with a line of probes, processor time and ending.
pub fn serve(project: Project, scenarios: &[Scenario]) {
    let path = |name: &str| env::var(name).unwrap();
    let input = fs::read_to_string(path("REVIEWRUN_INPUT")).unwrap();
    let trace_path = path("REVIEWRUN_TRACE");
    let trace = OpenOptions::new().write(true).open(&trace_path).unwrap();
    let mut output = File::create(path("REVIEWRUN_OUTPUT")).unwrap();
    writeln!(output, "ready").unwrap();
    let clock = Arc::new(Mutex::new(Clock { output, cpu: cpu_time(), wall: Instant::now() }));
    let watched = clock.clone();
    thread::spawn(move || watch_clock(&watched));

    let is_in_test = Arc::new(Mutex::new(false));
    let (noted, test_code) = (is_in_test.clone(), project.test_code);
    panic::set_hook(Box::new(move |panic| {
        let holds = |place: &panic::Location| {
            let path = self::std::path::Path::new(place.file());
            test_code.iter().any(|code| path.ends_with(code.0) && place.line() >= code.1)
        };
        *noted.lock().unwrap() = panic.location().map_or(false, holds);
    }));

    for line in input.lines() {
        let (number, state) = parse(line);
        let state = State { private_types: project.private_types, ..state };
        let scenario = scenarios.iter().find(|scenario| scenario.0 == number).unwrap().1;
        trace.set_len(0).unwrap();
        // A probe is traced once in each thread.
        let (state, panicked) = thread::spawn(move || play(scenario, state)).join().unwrap();
        let ending = state.ending(panicked, *is_in_test.lock().unwrap());
        let hits = fs::read(&trace_path).unwrap();
        let probes: Vec<_> = (0..hits.len()).filter(|&probe| hits[probe] != 0).map(|probe| probe.to_string()).collect();

        let mut clock = clock.lock().unwrap();
        let cpu = cpu_time();
        // The kernel counts in ticks, so most runs seem to take no time and a few a whole tick. The sum is right.
        let used = cpu - clock.cpu;
        let answer = format!("{}\t{}\t{}\n", probes.join(","), used.as_micros(), ending);
        clock.output.write_all(answer.as_bytes()).unwrap();
        clock.cpu = cpu;
        clock.wall = Instant::now();
    }
    process::exit(0);
}

fn play(scenario: fn(&Run), state: State) -> (State, Option<Panic>) {
    let run = Run::new(state);
    let panicked = panic::catch_unwind(AssertUnwindSafe(|| scenario(&run))).err();
    (run.into_inner(), panicked)
}

struct Clock {
    output: File,
    cpu: Duration,
    wall: Instant,
}

fn cpu_time() -> Duration {
    let stat = fs::read_to_string("/proc/self/stat").unwrap_or_default();
    let fields = stat.rsplit(") ").next().unwrap_or_default().split(' ');
    TICK * fields.skip(11).take(2).filter_map(|ticks| ticks.parse::<u32>().ok()).sum::<u32>()
}

fn watch_clock(clock: &Mutex<Clock>) {
    loop {
        thread::sleep(Duration::from_millis(100));
        let mut clock = clock.lock().unwrap();
        let used = cpu_time() - clock.cpu;
        let is_waiting = used < HANG_TIME / 10 && clock.wall.elapsed() > WAIT_TIME;
        if used > HANG_TIME || is_waiting {
            let ending = if is_waiting { "unfit" } else { "hang" };
            let _ = write!(clock.output, "\t{}\t\"{}\"\nstopped\n", used.as_micros(), ending);
            process::exit(1);
        }
    }
}

/// A line is `record` or `run`, the scenario and the row, then after each tab a hook and its value.
fn parse(line: &str) -> (usize, State) {
    let mut fields = line.split('\t').map(|field| field.split(' ').map(String::from).collect::<Vec<_>>());
    let head = fields.next().unwrap();
    let values = fields.map(|mut words| (words.remove(0).parse().unwrap(), words)).collect();
    let state = State { is_recording: head[0] == "record", row: head[2].parse().unwrap(), values, ..State::default() };
    (head[1].parse().unwrap(), state)
}

fn quoted(text: &str) -> String {
    let mut json = String::from("\"");
    for character in text.chars() {
        match character {
            '"' | '\\' | '\0'..='\x1f' => json += &format!("\\u{:04x}", character as u32),
            _ => json.push(character),
        }
    }
    json + "\""
}

impl State {
    fn ending(mut self, panicked: Option<Panic>, is_in_test: bool) -> String {
        if self.is_recording {
            let (holes, rows) = (self.holes.join(","), self.rows.join(","));
            return format!("{{\"holes\":[{}],\"rows\":{{{}}},\"rowCount\":{}}}", holes, rows, self.row_count);
        }
        match panicked {
            Some(ref reason) if reason.is::<Unfit>() => return quoted("unfit"),
            Some(ref reason) if !is_in_test => {
                let message = reason.downcast_ref::<String>().map(String::as_str);
                let message = quoted(message.or(reason.downcast_ref::<&str>().cloned()).unwrap_or_default());
                return format!("{{\"raised\":{{\"kind\":\"panic\",\"message\":{},\"deliberate\":false}}}}", message);
            }
            _ => self.end_step(panicked.is_none()),
        }
        format!("{{\"returned\":{{\"object\":[\"\",[{}]]}}}}", self.parts.join(","))
    }

    /// A step fails when the test's own code unwraps an error.
    fn end_step(&mut self, has_succeeded: bool) {
        if let Some(name) = self.step.take() {
            self.add(&format!("{} succeeds", name), &has_succeeded);
        }
    }

    fn add<T: Plain>(&mut self, code: &str, value: &T) {
        if let Some(described) = value.describe() {
            self.parts.push(format!("[{},{}]", quoted(code), described));
        }
    }

    fn add_debug(&mut self, code: &str, value: &dyn Debug) -> bool {
        if self.is_recording {
            return true;
        }
        let text = format!("{:?}", value);
        let shows = |name: &&str| {
            let is_whole = |(start, _): (usize, &str)| {
                let rest = &text[start + name.len()..];
                !text[..start].ends_with(char::is_alphanumeric) && (rest.starts_with(" {") || rest.starts_with('('))
            };
            text.match_indices(*name).any(is_whole)
        };
        let is_public = !self.private_types.iter().any(shows);
        if is_public {
            self.add(&format!("format!(\"{{:?}}\", {})", code), &text);
        }
        is_public
    }
}

pub fn step(run: &Run, name: &'static str) {
    let mut state = run.borrow_mut();
    state.end_step(true);
    state.step = Some(name);
}

/// This run's row of a table.
pub fn row<T: IntoIterator>(run: &Run, hook: usize, table: T) -> T::Item {
    let mut rows: Vec<_> = table.into_iter().take(MOST_ROWS).collect();
    let mut state = run.borrow_mut();
    let index = state.row.checked_rem(rows.len()).unwrap_or_else(|| panic::resume_unwind(Box::new(Unfit)));
    state.row_count = state.row_count.max(rows.len());
    state.rows.push(format!("\"{}\":\"{}\"", hook, index));
    rows.swap_remove(index)
}

/// A type of the project that is looked into through its methods.
pub trait Getters {
    fn look(&self, run: &Run, code: &str);
}

impl<'a, T: Getters> Getters for &'a T {
    fn look(&self, run: &Run, code: &str) {
        T::look(self, run, code)
    }
}

/// Has `look` look at what a method gives. That may panic on a value that it was not made for.
pub fn getter(run: &Run, owner: &str, name: &str, look: &dyn Fn(&str)) {
    let (depth, parts) = (run.borrow().depth, run.borrow().parts.len());
    if !run.borrow().is_recording && depth < MOST_DEPTH && parts < MOST_PARTS * (MOST_DEPTH - depth) {
        run.borrow_mut().depth = depth + 1;
        let _ = panic::catch_unwind(AssertUnwindSafe(|| look(&format!("{}.{}()", owner, name))));
        run.borrow_mut().depth = depth;
    }
}
