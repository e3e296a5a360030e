use std::time::{Duration, Instant};

/// Long enough for a one-minute timer on a loaded machine. Only a failing test waits this long.
const PATIENCE_SECONDS: u64 = 240;
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(700);

/// Asks until `probe` has an answer. `what` completes "gave up waiting for …".
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    let asked = std::env::var("CAIRN_TEST_PATIENCE").ok().and_then(|seconds| seconds.parse().ok());
    let patience = Duration::from_secs(asked.unwrap_or(PATIENCE_SECONDS));
    let mut pause = FIRST_PAUSE;
    loop {
        if let Some(answer) = probe() {
            return answer;
        }
        assert!(started.elapsed() < patience, "gave up waiting for {what}");
        std::thread::sleep(pause);
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}
