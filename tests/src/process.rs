use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tempfile::TempDir;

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
    output: TempDir,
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
        let output = TempDir::new().expect("a temporary folder");
        let stream = |name| File::create(output.path().join(name)).expect("a temporary file");
        command.stdout(stream("stdout")).stderr(stream("stderr"));
        match command.process_group(Pid::from_child(&watchdog).as_raw_pid()).spawn() {
            Ok(child) => Self { child, watchdog, output },
            Err(error) => panic!("can't start {:?}: {error}", command.get_program()),
        }
    }

    /// Signals the command alone, as `kill` would.
    pub fn signal(&mut self, signal: Signal) {
        if self.is_running() {
            kill_process(Pid::from_child(&self.child), signal).expect("our child takes signals");
        }
    }

    /// Signals the command and the children that share its group, as a terminal would.
    pub fn signal_group(&self, signal: Signal) {
        // The only failure is a group with nobody left in it.
        let _ = kill_process_group(Pid::from_child(&self.watchdog), signal);
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().expect("our child has a status").is_none()
    }

    /// What it has printed so far, and its exit code if it has ended.
    pub fn so_far(&mut self) -> Outcome {
        let status = self.child.try_wait().expect("our child has a status");
        let read = |name| {
            let bytes = fs::read(self.output.path().join(name)).expect("the stream's file");
            String::from_utf8_lossy(&bytes).into_owned()
        };
        let code = status.and_then(|status| status.code());
        Outcome { code, stdout: read("stdout"), stderr: read("stderr") }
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
        self.signal_group(Signal::KILL);
        let _ = self.child.kill();
        let _ = self.child.wait();
        let _ = self.watchdog.wait();
    }
}
