use std::sync::Arc;

use cairn_embedded::{DataFolder, Presence, SqliteQueue};
use cairn_model::Message;
use cairn_ports::{Queue, contract};
use tempfile::TempDir;

fn data_folder() -> (TempDir, DataFolder) {
    let folder = TempDir::new().unwrap();
    let data = DataFolder::open(&folder.path().join("data")).unwrap();
    (folder, data)
}

#[tokio::test]
async fn the_table_the_blobs_and_the_secrets_keep_the_contract() {
    let (_folder, data) = data_folder();
    contract::table(&data.table()).await;
    contract::blobs(&data.blobs()).await;
    contract::secrets(&data.secrets()).await;
}

#[tokio::test]
async fn a_message_outlives_the_process_that_was_handling_it() {
    let (_folder, data) = data_folder();
    let process =
        |is_server| SqliteQueue::new(&data, Arc::new(Presence::new(&data, is_server).unwrap()));
    let taken = async |queue: &SqliteQueue| {
        queue.adopt().await.unwrap();
        queue
            .take(10)
            .await
            .unwrap()
            .into_iter()
            .map(|delivery| delivery.message)
            .collect::<Vec<_>>()
    };
    let retire = Message::Retire { stack: "app".parse().unwrap() };
    let (first, second) = (process(false), process(false));
    first.send(&retire).await.unwrap();
    first.send(&Message::DefinitionsChanged).await.unwrap();
    assert_eq!(taken(&first).await, std::slice::from_ref(&retire));
    assert_eq!(taken(&second).await, []);

    drop(first);
    assert_eq!(taken(&second).await, [retire]);
    assert_eq!(taken(&process(true)).await, [Message::DefinitionsChanged]);
}

#[test]
fn a_data_folder_of_a_newer_format_is_refused() {
    let (_folder, data) = data_folder();
    rusqlite::Connection::open(data.path().join("cairn.db"))
        .unwrap()
        .pragma_update(None, "user_version", 99)
        .unwrap();
    let error = DataFolder::open(data.path()).err().unwrap();
    assert!(format!("{error:#}").contains("upgrade cairn"));
}
