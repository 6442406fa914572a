//! The tree of processes, from `ps`, for a system that has no `/proc`.

use std::io;
use std::process::{Command, Stdio};

use rustix::process::Pid;

/// Parents come before their children.
pub fn descendants(root: Pid) -> io::Result<Vec<Pid>> {
    let ps = Command::new("/bin/ps").args(["-A", "-o", "pid=", "-o", "ppid="]).stdout(Stdio::piped()).spawn()?;
    let ps_itself = Pid::from_child(&ps);
    let output = ps.wait_with_output()?;
    let table: Vec<_> = String::from_utf8_lossy(&output.stdout).lines().filter_map(child_and_parent).collect();
    let mut found = vec![root];
    let mut visited = 0;
    while let Some(&wanted) = found.get(visited) {
        let children = table.iter().filter(|&&(child, parent)| parent == wanted && child != ps_itself);
        found.extend(children.map(|&(child, _)| child));
        visited += 1;
    }
    Ok(found.split_off(1))
}

fn child_and_parent(line: &str) -> Option<(Pid, Pid)> {
    let mut ids = line.split_whitespace().map(|id| Pid::from_raw(id.parse().ok()?));
    Some((ids.next()??, ids.next()??))
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};

    use super::*;

    #[test]
    fn a_grandchild_is_found_and_no_other_process() {
        // Each shell waits for its input to close. `true` keeps it from becoming its last command.
        let script = r#"sh -c 'echo $$; sh -c "echo \$\$; read -r _"; true'; true"#;
        let mut shell = Command::new("sh");
        let mut shell = shell.args(["-c", script]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(shell.stdout.take().unwrap()).lines().take(2);
        let expected: Vec<_> = lines.map(|line| Pid::from_raw(line.unwrap().parse().unwrap()).unwrap()).collect();
        assert_eq!(descendants(Pid::from_child(&shell)).unwrap(), expected);
        shell.wait().unwrap();
    }
}
