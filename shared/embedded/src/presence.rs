//! Which of the processes that share a data folder are alive.

use std::fs::{self, File, TryLockError};
use std::path::PathBuf;

use cairn_model::HostId;

use crate::{DataFolder, random_hex};

/// Every `cairn serve` holds this one too.
const SERVERS: &str = "servers";

/// This process's claim to be alive, for as long as the value is.
pub struct Presence {
    id: HostId,
    folder: PathBuf,
    is_server: bool,
    _locks: Vec<File>,
}

impl Presence {
    pub fn new(data: &DataFolder, is_server: bool) -> anyhow::Result<Self> {
        let id: HostId = random_hex()?[..16].parse()?;
        let folder = data.path.join("hosts");
        fs::create_dir_all(&folder)?;
        let hold = |name: &str| {
            let file = File::create(folder.join(name))?;
            file.lock_shared().map(|()| file)
        };
        let locks = [id.as_str()]
            .into_iter()
            .chain(is_server.then_some(SERVERS))
            .map(hold)
            .collect::<Result<_, _>>()?;
        Ok(Self { id, folder, is_server, _locks: locks })
    }

    pub fn id(&self) -> &HostId {
        &self.id
    }

    pub fn is_server(&self) -> bool {
        self.is_server
    }

    /// With no host, whether any server is.
    pub(crate) fn is_alive(&self, host: Option<&str>) -> bool {
        let file = File::open(self.folder.join(host.unwrap_or(SERVERS)));
        file.is_ok_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        // A file that stays is harmless, since nobody holds its lock.
        let _ = fs::remove_file(self.folder.join(self.id.as_str()));
    }
}
