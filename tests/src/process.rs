use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::{Outcome, wait_for};

/// A loopback port that was free a moment ago.
pub fn free_port() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").expect("loopback has a free port");
    listener.local_addr().expect("a bound socket has an address").port()
}

/// A command that runs beside the test, in a process group that ends when this is dropped.
pub struct Background {
    child: Child,
    /// Leads the group and kills it once its input closes. That also happens when the test's
    /// process exits or is killed, which runs no destructor.
    watchdog: Child,
    stdout: File,
    stderr: File,
}

impl Background {
    #[track_caller]
    pub fn start(command: &mut Command) -> Self {
        let watchdog = Command::new("sh")
            .args(["-c", "trap '' INT TERM; read -r _; kill -s KILL 0"])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .expect("sh starts");
        let [stdout, stderr] = [(); 2].map(|()| tempfile::tempfile().expect("a temporary file"));
        let share = |file: &File| file.try_clone().expect("a second handle");
        command.stdout(share(&stdout)).stderr(share(&stderr));
        match command.process_group(Pid::from_child(&watchdog).as_raw_pid()).spawn() {
            Ok(child) => Self { child, watchdog, stdout, stderr },
            Err(error) => panic!("can't start {:?}: {error}", command.get_program()),
        }
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    /// Signals the command alone, as `kill` would.
    pub fn signal(&mut self, signal: Signal) {
        if self.is_running() {
            kill_process(self.pid(), signal).expect("our child takes signals");
        }
    }

    /// Signals the command and the children that share its group, as a terminal would.
    pub fn signal_group(&self, signal: Signal) {
        // The only failure is a group with nobody left in it.
        let _ = kill_process_group(Pid::from_child(&self.watchdog), signal);
    }

    /// Kills the command and everything under it, in whichever group, as when a machine dies.
    pub fn kill_tree(&mut self) {
        if self.is_running() {
            kill_from(self.pid());
        }
        self.signal_group(Signal::KILL);
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().expect("our child has a status").is_none()
    }

    /// What it has printed so far, and its exit code if it has ended.
    pub fn so_far(&mut self) -> Outcome {
        let status = self.child.try_wait().expect("our child has a status");
        let read = |file: &File| {
            let mut bytes = vec![0; file.metadata().expect("an open file").len() as usize];
            file.read_exact_at(&mut bytes, 0).expect("the file only grows");
            String::from_utf8_lossy(&bytes).into_owned()
        };
        let code = status.and_then(|status| status.code());
        Outcome { code, stdout: read(&self.stdout), stderr: read(&self.stderr) }
    }

    /// Waits until `ready` has an answer, and fails at once if the command ends first.
    #[track_caller]
    pub fn wait_until<T>(&mut self, what: &str, mut ready: impl FnMut(&Outcome) -> Option<T>) -> T {
        wait_for(what, || {
            let running = self.is_running();
            let printed = self.so_far();
            let answer = ready(&printed);
            assert!(answer.is_some() || running, "it ended before {what}:\n{printed}");
            answer
        })
    }

    /// Waits for the command to end by itself.
    #[track_caller]
    pub fn finish(&mut self) -> Outcome {
        wait_for("a background command to end", || (!self.is_running()).then_some(()));
        self.so_far()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.kill_tree();
        let _ = self.child.wait();
        let _ = self.watchdog.wait();
    }
}

/// Kills the child of `ancestor` that `member` runs under, and everything below that child.
#[track_caller]
pub(crate) fn kill_branch(ancestor: Pid, member: Pid) {
    let mut line = std::iter::successors(Some(member), |pid| parent_of(*pid));
    kill_from(line.find(|pid| parent_of(*pid) == Some(ancestor)).expect("a process of our own"));
}

/// Stops a process before looking for its children, so that it can neither start nor reap one.
fn kill_from(parent: Pid) {
    let _ = kill_process(parent, Signal::STOP);
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
    pids.filter(|pid| parent_of(*pid) == Some(parent)).for_each(kill_from);
    let _ = kill_process(parent, Signal::KILL);
}

fn parent_of(pid: Pid) -> Option<Pid> {
    let status = fs::read_to_string(format!("/proc/{}/status", pid.as_raw_pid())).ok()?;
    Pid::from_raw(status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().parse().ok()?)
}
