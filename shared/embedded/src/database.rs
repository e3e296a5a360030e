use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rusqlite::Connection;
use tokio::sync::watch;

use crate::blocking;

/// Of everything in the data folder. Raise it, with a migration, when any of it changes shape.
const FORMAT: u32 = 1;

const SCHEMA: &str = "
    CREATE TABLE items (
        partition TEXT NOT NULL, sort TEXT NOT NULL, version INTEGER NOT NULL, body TEXT NOT NULL, due INTEGER,
        PRIMARY KEY (partition, sort)
    );
    CREATE INDEX items_by_due ON items (due) WHERE due IS NOT NULL;
    CREATE TABLE messages (
        id INTEGER PRIMARY KEY AUTOINCREMENT, body TEXT NOT NULL, queue TEXT NOT NULL,
        needs_server INTEGER NOT NULL, sender TEXT NOT NULL,
        owner TEXT, taken INTEGER NOT NULL DEFAULT 0, failures INTEGER NOT NULL DEFAULT 0, not_before INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX messages_by_body ON messages (body);
    CREATE INDEX messages_in_line ON messages (owner, queue, taken);
    CREATE TABLE tasks (attempt TEXT PRIMARY KEY, host TEXT, token TEXT, stop INTEGER NOT NULL DEFAULT 0);
";

#[derive(Clone)]
pub struct Database {
    connection: Arc<Mutex<Connection>>,
    changes: watch::Sender<()>,
}

impl Database {
    /// `set_up` runs for a new database, before that counts as made. The caller keeps others out.
    pub fn open(file: &Path, set_up: impl FnOnce() -> anyhow::Result<()>) -> anyhow::Result<Self> {
        if !file.exists() {
            // SQLite gives its other files this one's permissions.
            OpenOptions::new().write(true).create_new(true).mode(0o600).open(file)?;
        }
        let connection = Connection::open(file)?;
        connection.busy_timeout(Duration::from_secs(60))?;
        connection.pragma_update(None, "synchronous", "FULL")?;
        match connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? {
            FORMAT => {}
            0 => {
                set_up()?;
                connection.pragma_update(None, "journal_mode", "WAL")?;
                connection.execute_batch(&format!(
                    "BEGIN; {SCHEMA} PRAGMA user_version = {FORMAT}; COMMIT;"
                ))?;
            }
            newer => anyhow::bail!(
                "it has format {newer}, and this cairn knows only format {FORMAT}; upgrade cairn"
            ),
        }
        Ok(Self { connection: Arc::new(Mutex::new(connection)), changes: watch::Sender::new(()) })
    }

    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    pub fn announce_change(&self) {
        self.changes.send_replace(());
    }

    /// Runs `work` off the async threads, since it may have to wait for another process.
    pub async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> anyhow::Result<T> + Send + 'static,
    ) -> anyhow::Result<T> {
        let database = self.clone();
        blocking(move || {
            let mut connection = database.connection.lock().expect("no holder panics");
            let before = connection.total_changes();
            let result = work(&mut connection);
            if connection.total_changes() != before {
                database.announce_change();
            }
            result
        })
        .await
    }
}
