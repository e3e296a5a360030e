//! Tasks as child processes. A task is started by its host alone, so that it gets the environment
//! of whoever asked for it.
//!
//! A task is alive while anyone holds its lock file: its host, its runner, or any process that
//! the runner started, all of which inherit it.

use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use cairn_model::job::LAUNCH_TOKEN_VARIABLE;
use cairn_model::{Attempt, Message, TaskId};
use cairn_ports::{Launch, LaunchError, Launcher, Queue, TaskStatus};
use rusqlite::{Connection, params};
use rustix::io::{FdFlags, fcntl_setfd};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};
use tokio_util::sync::CancellationToken;

use crate::database::Database;
use crate::{DataFolder, Presence, SqliteQueue};

/// Between being told to stop and being killed.
const STOP_TIMEOUT: Duration = Duration::from_secs(10);

/// Makes the command that runs one attempt. It must stop when its standard input ends.
pub type RunnerCommand = Box<dyn Fn(&Attempt) -> Command + Send + Sync>;

pub struct ProcessLauncher {
    database: Database,
    locks: PathBuf,
    presence: Arc<Presence>,
    queue: SqliteQueue,
    runner: RunnerCommand,
    children: Arc<Mutex<HashMap<Attempt, Own>>>,
}

enum Own {
    Running { stop: CancellationToken },
    Exited { how: String },
}

struct Row {
    attempt: Attempt,
    host: Option<String>,
    /// Present until the task is started.
    token: Option<String>,
    stop: bool,
}

fn lock_file(locks: &std::path::Path, attempt: &Attempt) -> std::io::Result<File> {
    fs::create_dir_all(locks)?;
    File::create(locks.join(attempt.to_string()))
}

/// For the runner, before anything else. The lock is inherited by every process that it starts.
pub async fn hold_task_lock(data: &DataFolder, attempt: &Attempt) -> anyhow::Result<File> {
    let lock = lock_file(&data.path.join("tasks"), attempt)?;
    lock.lock_shared()?;
    fcntl_setfd(&lock, FdFlags::empty())?;
    anyhow::ensure!(
        is_listed(&data.database, attempt.to_string()).await?,
        "the task was given up for dead before it began"
    );
    Ok(lock)
}

async fn is_listed(database: &Database, attempt: String) -> anyhow::Result<bool> {
    database
        .with(move |connection| {
            Ok(connection
                .prepare_cached("SELECT 1 FROM tasks WHERE attempt = ?")?
                .exists([attempt])?)
        })
        .await
}

impl ProcessLauncher {
    pub fn new(data: &DataFolder, presence: Arc<Presence>, runner: RunnerCommand) -> Self {
        let queue = SqliteQueue::new(data, presence.clone());
        Self {
            database: data.database.clone(),
            locks: data.path.join("tasks"),
            presence,
            queue,
            runner,
            children: Arc::default(),
        }
    }

    fn children(&self) -> std::sync::MutexGuard<'_, HashMap<Attempt, Own>> {
        self.children.lock().expect("no holder panics")
    }

    pub fn has_running_children(&self) -> bool {
        self.children().values().any(|child| matches!(child, Own::Running { .. }))
    }

    /// Starts and stops this host's tasks, and reports every task of any host that has ended.
    pub async fn attend(&self) -> anyhow::Result<()> {
        for row in self.database.with(rows).await? {
            let is_mine = row
                .host
                .as_ref()
                .map_or(self.presence.is_server(), |host| host == self.presence.id().as_str());
            match row.token {
                Some(token) if is_mine => self.start(row.attempt, token).await?,
                _ if !is_mine && self.presence.is_alive(row.host.as_deref()) => {}
                _ => self.watch(&row).await?,
            }
        }
        Ok(())
    }

    async fn start(&self, attempt: Attempt, token: String) -> anyhow::Result<()> {
        let lock = lock_file(&self.locks, &attempt)?;
        lock.lock_shared()?;
        let values = [self.presence.id().to_string(), attempt.to_string()];
        let sql = "UPDATE tasks SET host = ?, token = NULL WHERE attempt = ? AND token IS NOT NULL";
        if self.database.with(move |connection| Ok(connection.execute(sql, values)?)).await? == 0 {
            return Ok(());
        }
        let mut command = (self.runner)(&attempt);
        let child = command
            .env(LAUNCH_TOKEN_VARIABLE, token)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn();
        let stop = CancellationToken::new();
        self.children().insert(attempt.clone(), Own::Running { stop: stop.clone() });
        let (children, database) = (self.children.clone(), self.database.clone());
        tokio::spawn(async move {
            let how = async { supervise(child?, stop).await }
                .await
                .unwrap_or_else(|error| format!("the runner could not be run: {error}"));
            drop(lock);
            children.lock().expect("no holder panics").insert(attempt, Own::Exited { how });
            database.announce_change();
        });
        Ok(())
    }

    async fn watch(&self, row: &Row) -> anyhow::Result<()> {
        let reason = match self.children().get(&row.attempt) {
            Some(Own::Running { stop }) => {
                if row.stop {
                    stop.cancel();
                }
                return Ok(());
            }
            Some(Own::Exited { how }) => how.clone(),
            None => "the cairn process that ran it is gone".to_owned(),
        };
        let lock = lock_file(&self.locks, &row.attempt)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(()),
            locked => locked?,
        }
        self.queue.send(&Message::TaskStopped { attempt: row.attempt.clone(), reason }).await?;
        let attempt = row.attempt.to_string();
        self.database
            .with(move |connection| {
                Ok(connection.execute("DELETE FROM tasks WHERE attempt = ?", [attempt])?)
            })
            .await?;
        self.children().remove(&row.attempt);
        // Another process may have got there first.
        let _ = fs::remove_file(self.locks.join(row.attempt.to_string()));
        Ok(())
    }
}

fn rows(connection: &mut Connection) -> anyhow::Result<Vec<Row>> {
    let mut select = connection.prepare_cached("SELECT attempt, host, token, stop FROM tasks")?;
    let row = |row: &rusqlite::Row<'_>| {
        Ok(Row {
            attempt: row.get_ref(0)?.as_str()?.parse()?,
            host: row.get(1)?,
            token: row.get(2)?,
            stop: row.get(3)?,
        })
    };
    select.query_and_then([], row)?.collect()
}

/// Waits for the runner to exit, and says how it did.
async fn supervise(mut child: Child, stop: CancellationToken) -> std::io::Result<String> {
    let (_input, mut errors) = (child.stdin.take(), String::new());
    let mut pipe = child.stderr.take().ok_or(std::io::ErrorKind::BrokenPipe)?;
    let read_errors = pipe.read_to_string(&mut errors);
    let exit = async {
        if let Some(status) = stop.run_until_cancelled(child.wait()).await {
            return status;
        }
        // By now the runner has been asked nicely, through its heartbeat.
        if tokio::time::timeout(STOP_TIMEOUT, child.wait()).await.is_err() {
            child.kill().await?;
        }
        child.wait().await
    };
    let (status, _) = tokio::join!(exit, read_errors);
    Ok(format!("the runner ended with {} {}", status?, errors.lines().last().unwrap_or_default())
        .trim_end()
        .to_owned())
}

#[async_trait]
impl Launcher for ProcessLauncher {
    async fn launch(&self, launch: &Launch) -> Result<TaskId, LaunchError> {
        let (attempt, host, token) = (
            launch.attempt.to_string(),
            launch.host.as_ref().map(ToString::to_string),
            launch.token.clone(),
        );
        let id = TaskId(attempt.clone());
        if !self.presence.is_alive(host.as_deref())
            && !is_listed(&self.database, attempt.clone()).await?
        {
            return Err(match host {
                Some(_) => LaunchError::Refused(
                    "the cairn command that asked for it has exited".to_owned(),
                ),
                None => LaunchError::Busy("no `cairn serve` is running".to_owned()),
            });
        }
        let sql = "INSERT OR IGNORE INTO tasks (attempt, host, token) VALUES (?, ?, ?)";
        self.database
            .with(move |connection| Ok(connection.execute(sql, params![attempt, host, token])?))
            .await?;
        Ok(id)
    }

    async fn status(&self, task: &TaskId) -> anyhow::Result<TaskStatus> {
        let is_live = is_listed(&self.database, task.0.clone()).await?;
        Ok(if is_live {
            TaskStatus::Live
        } else {
            TaskStatus::Stopped { reason: "its processes have ended".to_owned() }
        })
    }

    async fn stop(&self, task: &TaskId) -> anyhow::Result<()> {
        let attempt = task.0.clone();
        self.database
            .with(move |connection| {
                Ok(connection
                    .execute("UPDATE tasks SET stop = 1 WHERE attempt = ?", [attempt])
                    .map(drop)?)
            })
            .await
    }
}
