//! Runs tools and hooks, and makes sure that none of their processes outlives its phase.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Context;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, kill_process_group};
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};
use tokio::process::{Child, Command};
use tokio_util::sync::CancellationToken;

use crate::confinement::Confinement;
use crate::context::Stopped;
use crate::environment::Environment;

/// A process that a command left in the background can keep its output open for ever.
const DRAIN_TIME: Duration = Duration::from_secs(2);

/// Has orphaned descendants become this process's children, and keeps tools out of its memory.
pub fn take_charge() -> anyhow::Result<()> {
    #[cfg(target_os = "linux")]
    {
        rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
        rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    }
    Ok(())
}

pub struct Processes {
    environment: Mutex<Environment>,
    uid: Option<u32>,
    confinement: Option<Confinement>,
    stop: CancellationToken,
    /// Leads the process group that all commands join, and kills it if the runner dies.
    sentinel: Mutex<Option<Child>>,
}

fn pid(child: &Child) -> Option<Pid> {
    Pid::from_raw(child.id()?.try_into().ok()?)
}

impl Processes {
    pub fn new(
        environment: Environment,
        uid: Option<u32>,
        confinement: Option<Confinement>,
        stop: CancellationToken,
    ) -> Self {
        Self {
            environment: Mutex::new(environment),
            uid,
            confinement,
            stop,
            sentinel: Mutex::default(),
        }
    }

    pub fn variable(&self, name: &str) -> Option<OsString> {
        self.environment.lock().expect("no holder panics").get(OsStr::new(name)).cloned()
    }

    /// For every command from now on.
    pub fn set(&self, name: &str, value: impl AsRef<OsStr>) {
        self.environment
            .lock()
            .expect("no holder panics")
            .insert(name.into(), value.as_ref().into());
    }

    pub fn unset_all(&self, prefix: &str) {
        let mut environment = self.environment.lock().expect("no holder panics");
        environment.retain(|name, _| !name.as_encoded_bytes().starts_with(prefix.as_bytes()));
    }

    /// Every file of that name on the commands' `PATH`, in order.
    pub fn find(&self, program: &str) -> Vec<PathBuf> {
        let path = self.variable("PATH").unwrap_or_default();
        let candidates = std::env::split_paths(&path)
            .filter_map(|folder| std::path::absolute(folder.join(program)).ok());
        candidates.filter(|file| file.is_file()).collect()
    }

    pub fn command(&self, program: impl AsRef<OsStr>, folder: &Path) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(folder)
            .stdin(Stdio::null())
            .env_clear()
            .envs(&*self.environment.lock().expect("no holder panics"));
        if let Some(uid) = self.uid {
            command.uid(uid).gid(uid);
        }
        command
    }

    pub fn is_stopping(&self) -> bool {
        self.stop.is_cancelled()
    }

    /// Runs a command to its end, passing on each line as it comes. When the run is told to stop,
    /// the command gets one interrupt: a second would make Terraform abandon its state.
    pub async fn run(
        &self,
        command: Command,
        stdout: impl FnMut(&str),
        stderr: impl FnMut(&str),
    ) -> anyhow::Result<ExitStatus> {
        self.run_until(command, stdout, stderr, |child| kill_process(child, Signal::INT)).await
    }

    /// The same for a script. A shell heeds no interrupt while it waits for a command, so its
    /// commands get one too, as they would at a terminal.
    pub async fn run_script(
        &self,
        command: Command,
        output: impl Fn(&str),
    ) -> anyhow::Result<ExitStatus> {
        let group = self.group()?;
        self.run_until(command, &output, &output, |_| kill_process_group(group, Signal::INT)).await
    }

    async fn run_until(
        &self,
        mut command: Command,
        stdout: impl FnMut(&str),
        stderr: impl FnMut(&str),
        interrupt: impl Fn(Pid) -> rustix::io::Result<()>,
    ) -> anyhow::Result<ExitStatus> {
        if self.is_stopping() {
            return Err(Stopped.into());
        }
        command
            .process_group(self.group()?.as_raw_pid())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let child = match &self.confinement {
            Some(confinement) => confinement.spawn(&mut command),
            None => command.spawn().map_err(Into::into),
        };
        let mut child = child.with_context(|| {
            format!("{} can't be started", command.as_std().get_program().display())
        })?;
        let pipes = (child.stdout.take(), child.stderr.take());
        let mut output = std::pin::pin!(async {
            tokio::join!(each_line(pipes.0, stdout), each_line(pipes.1, stderr))
        });
        let (mut is_drained, mut is_interrupted) = (false, false);
        let status = loop {
            tokio::select! {
                status = child.wait() => break status?,
                _ = &mut output, if !is_drained => is_drained = true,
                () = self.stop.cancelled(), if !is_interrupted => {
                    is_interrupted = true;
                    // It may have just ended by itself.
                    let _ = pid(&child).map(&interrupt);
                }
            }
        };
        if !is_drained {
            let _ = tokio::time::timeout(DRAIN_TIME, output).await;
        }
        Ok(status)
    }

    /// Runs a command for its standard output. If it fails, its standard error is the error.
    pub async fn output(&self, command: Command) -> anyhow::Result<String> {
        let (mut stdout, mut stderr) = (String::new(), String::new());
        let status =
            self.run(command, |line| stdout.push_str(line), |line| stderr.push_str(line)).await?;
        self.check(status, || stderr)?;
        Ok(stdout)
    }

    pub fn check(&self, status: ExitStatus, error: impl FnOnce() -> String) -> anyhow::Result<()> {
        match status.success() {
            true => Ok(()),
            false if self.is_stopping() => Err(Stopped.into()),
            false => match error().trim() {
                "" => anyhow::bail!("the command ended with {status}"),
                error => anyhow::bail!("{error}"),
            },
        }
    }

    fn group(&self) -> anyhow::Result<Pid> {
        let mut sentinel = self.sentinel.lock().expect("no holder panics");
        if sentinel.is_none() {
            // The read returns only when this process's end of the pipe closes.
            let mut command = Command::new("/bin/sh");
            command
                .args(["-c", "trap '' INT; read _; kill -s KILL 0"])
                .env_clear()
                .process_group(0)
                .stdin(Stdio::piped());
            *sentinel = Some(
                command
                    .stdout(Stdio::null())
                    .stderr(Stdio::null())
                    .spawn()
                    .context("/bin/sh can't be started")?,
            );
        }
        sentinel.as_ref().and_then(pid).context("the process group has no leader")
    }

    /// Returns once no process that a command started is left. No command may be running.
    pub async fn end_all(&self) -> anyhow::Result<()> {
        let sentinel = self.sentinel.lock().expect("no holder panics").take();
        if let Some(mut sentinel) = sentinel {
            let _ = pid(&sentinel).map(|group| kill_process_group(group, Signal::KILL));
            sentinel.wait().await?;
        }
        loop {
            match rustix::process::wait(WaitOptions::NOHANG) {
                Err(rustix::io::Errno::CHILD) => return Ok(()),
                Err(error) => return Err(error.into()),
                Ok(Some(_reaped)) => {}
                Ok(None) => {
                    for child in children() {
                        let _ = kill_process(child, Signal::KILL);
                    }
                    tokio::time::sleep(Duration::from_millis(2)).await;
                }
            }
        }
    }
}

/// Those that left the process group, as daemons do, and were adopted.
fn children() -> impl Iterator<Item = Pid> {
    let own = std::process::id().to_string();
    std::fs::read_dir("/proc").into_iter().flatten().filter_map(move |entry| {
        let entry = entry.ok()?;
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        (String::from_utf8_lossy(&stat).rsplit_once(") ")?.1.split(' ').nth(1)? == own)
            .then_some(pid)
    })
}

async fn each_line(pipe: Option<impl AsyncRead + Unpin>, mut visit: impl FnMut(&str)) {
    let Some(mut reader) = pipe.map(|pipe| BufReader::with_capacity(64 * 1024, pipe)) else {
        return;
    };
    let mut line = Vec::new();
    while reader.read_until(b'\n', &mut line).await.is_ok_and(|read| read > 0) {
        visit(&String::from_utf8_lossy(&line));
        line.clear();
    }
}
