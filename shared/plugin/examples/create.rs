//! Times the creation of a plugin, from reading the source to the last file written.
//!
//! `cargo run --release -p cairn-plugin --example create -- DIR`

use std::error::Error;
use std::path::PathBuf;
use std::time::Instant;

use cairn_plugin::{Existing, Extract};

const RUNS: usize = 21;

fn main() -> Result<(), Box<dyn Error>> {
    let source = PathBuf::from(std::env::args_os().nth(1).ok_or("name a folder of Terraform")?);
    for extract in [Extract::Scalars, Extract::Composites] {
        let (mut times, mut inputs) = (Vec::new(), 0);
        for _ in 0..RUNS {
            let (scratch, start) = (tempfile::tempdir()?, Instant::now());
            let created = cairn_plugin::create("timed", &source, extract)?;
            created.files.write(&scratch.path().join("timed"), Existing::Refuse)?;
            times.push(start.elapsed());
            inputs = created.inputs.len();
        }
        let first = times[0];
        times.sort();
        let (median, slowest) = (times[RUNS / 2], times[RUNS - 1]);
        println!(
            "{extract:?}: {inputs} inputs; first {first:.1?}, median {median:.1?}, slowest {slowest:.1?}"
        );
    }
    Ok(())
}
