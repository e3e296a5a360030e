use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

/// A temporary folder for a server that tests share through a `static`, which is never dropped.
pub struct Scratch {
    path: PathBuf,
    /// Deletes the folder once its input closes. It tries twice, since the servers that write
    /// there are ended at the same moment.
    janitor: Child,
}

impl Scratch {
    pub fn create() -> Self {
        // Open to others, because some servers run as another user.
        let folder = tempfile::Builder::new().permissions(Permissions::from_mode(0o755)).tempdir();
        let path = folder.expect("a temporary folder").keep();
        let janitor = Command::new("sh")
            .args(["-c", r#"read -r _; rm -rf "$1" || rm -rf "$1""#, "janitor"])
            .arg(&path)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .expect("sh starts");
        Self { path, janitor }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A folder inside, created if need be.
    pub fn folder(&self, name: &str) -> PathBuf {
        let folder = self.path.join(name);
        std::fs::create_dir_all(&folder).expect("a scratch folder");
        folder
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // Waiting closes the janitor's input first.
        let _ = self.janitor.wait();
    }
}
