//! What the handlers assume of each port, as checks that panic. Every implementation runs them.

use bytes::Bytes;
use jiff::Timestamp;

use crate::{
    Blobs, Change, CommitError, Expect, Key, MAX_WRITES, Query, Secrets, Table, USER_SECRET_PREFIX,
    Write,
};

fn put(key: &Key, expect: Expect, version: u64) -> Write {
    Write {
        key: key.clone(),
        expect,
        change: Change::Put { version, body: format!("\"é{version}\""), due: None },
    }
}

/// The table must be empty.
pub async fn table(table: &dyn Table) {
    conditions_decide_commits(table).await;
    a_commit_is_all_or_nothing(table).await;
    one_of_many_racing_writers_wins(table).await;
    queries_page_in_order(table).await;
    only_due_items_are_listed(table).await;
}

async fn conditions_decide_commits(table: &dyn Table) {
    let key = Key::new("conditions", "a/b:c");
    let conflicts =
        async |write| matches!(table.commit(vec![write]).await, Err(CommitError::Conflict));
    assert_eq!(table.get(&key).await.unwrap(), None);
    assert!(conflicts(put(&key, Expect::Version(1), 2)).await);
    table.commit(vec![put(&key, Expect::Absent, 1)]).await.unwrap();
    assert!(conflicts(put(&key, Expect::Absent, 1)).await);
    table.commit(vec![put(&key, Expect::Version(1), 2)]).await.unwrap();
    assert!(conflicts(put(&key, Expect::Version(1), 3)).await);
    let item = table.get(&key).await.unwrap().unwrap();
    assert_eq!((item.version, item.body.as_str()), (2, "\"é2\""));

    let delete = |expect| Write { key: key.clone(), expect, change: Change::Delete };
    assert!(conflicts(delete(Expect::Version(1))).await);
    table.commit(vec![delete(Expect::Version(2))]).await.unwrap();
    table.commit(vec![delete(Expect::Anything)]).await.unwrap();
    assert_eq!(table.get(&key).await.unwrap(), None);
}

async fn a_commit_is_all_or_nothing(table: &dyn Table) {
    let (guard, other) = (Key::new("atomic", "guard"), Key::new("atomic", "other"));
    table.commit(vec![put(&guard, Expect::Absent, 7)]).await.unwrap();
    let check = |version| Write {
        key: guard.clone(),
        expect: Expect::Version(version),
        change: Change::Keep,
    };
    let refused = table.commit(vec![put(&other, Expect::Absent, 1), check(6)]).await;
    assert!(matches!(refused, Err(CommitError::Conflict)));
    assert_eq!(table.get(&other).await.unwrap(), None);
    table.commit(vec![put(&other, Expect::Absent, 1), check(7)]).await.unwrap();
    assert!(table.get(&other).await.unwrap().is_some());
    assert_eq!(table.get(&guard).await.unwrap().unwrap().version, 7);
}

async fn one_of_many_racing_writers_wins(table: &dyn Table) {
    let lock = Key::new("race", "lock");
    let writers = (1..=8).map(|writer| {
        table.commit(vec![
            put(&lock, Expect::Absent, writer),
            put(&Key::new("race", writer), Expect::Absent, 1),
        ])
    });
    let winners =
        futures::future::join_all(writers).await.iter().filter(|result| result.is_ok()).count();
    assert_eq!(winners, 1);
    assert_eq!(table.query(&Query::new("race", 20)).await.unwrap().len(), 2);
}

async fn queries_page_in_order(table: &dyn Table) {
    let mut sorts: Vec<String> =
        (0..MAX_WRITES - 3).map(|number| format!("b%{number:03}")).collect();
    sorts.extend(["B", "bx", "b%é"].map(String::from));
    table
        .commit(sorts.iter().map(|sort| put(&Key::new("pages", sort), Expect::Absent, 1)).collect())
        .await
        .unwrap();
    let page = async |prefix: &str, after: Option<&str>, descending, limit| {
        let query = Query {
            prefix: prefix.into(),
            after: after.map(Into::into),
            descending,
            ..Query::new("pages", limit)
        };
        table.query(&query).await.unwrap().into_iter().map(|item| item.key.sort).collect::<Vec<_>>()
    };
    assert_eq!(page("", None, false, 2).await, ["B", "b%000"]);
    assert_eq!(page("b%", Some("b%095"), false, 9).await, ["b%096", "b%é"]);
    assert_eq!(page("b%", None, true, 2).await, ["b%é", "b%096"]);
    assert_eq!(page("b%", Some("b%001"), true, 9).await, ["b%000"]);
    assert!(page("c", None, false, 9).await.is_empty());
}

async fn only_due_items_are_listed(table: &dyn Table) {
    let at = |second| Timestamp::from_second(second).unwrap();
    let write = |sort: &str, due| Write {
        key: Key::new("timers", sort),
        expect: Expect::Anything,
        change: Change::Put { version: 1, body: "{}".into(), due },
    };
    let due = async |limit| {
        table.due(at(100), limit).await.unwrap().into_iter().map(|key| key.sort).collect::<Vec<_>>()
    };
    let timers =
        [("now", Some(at(100))), ("past", Some(at(9))), ("future", Some(at(101))), ("never", None)];
    table.commit(timers.map(|(sort, due)| write(sort, due)).into()).await.unwrap();
    assert_eq!(due(9).await, ["past", "now"]);
    assert_eq!(due(1).await, ["past"]);
    table.commit(vec![write("past", None)]).await.unwrap();
    assert_eq!(due(9).await, ["now"]);
}

pub async fn blobs(blobs: &dyn Blobs) {
    let key = "runs/contract/some object";
    assert_eq!(blobs.get(key).await.unwrap(), None);
    assert!(!blobs.contains(key).await.unwrap());
    for content in [Bytes::from(vec![0xff; 3 << 20]), Bytes::new()] {
        blobs.put(key, content.clone()).await.unwrap();
        assert!(blobs.get(key).await.unwrap() == Some(content));
        assert!(blobs.contains(key).await.unwrap());
    }
}

pub async fn secrets(secrets: &dyn Secrets) {
    let name = format!("{USER_SECRET_PREFIX}contract");
    assert_eq!(secrets.get(&name).await.unwrap(), None);
    secrets.create(&name, "two\nlines {{é}}").await.unwrap();
    assert_eq!(secrets.get(&name).await.unwrap().as_deref(), Some("two\nlines {{é}}"));
    for _ in 0..2 {
        secrets.delete(&name).await.unwrap();
        assert_eq!(secrets.get(&name).await.unwrap(), None);
    }
}
