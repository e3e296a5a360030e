//! The ports' contract, and what else the adapters promise, on the emulator.

mod on_aws {
    use std::io::Write as _;
    use std::net::TcpListener;
    use std::sync::LazyLock;

    use aws_config::{BehaviorVersion, Region, SdkConfig};
    use aws_lc_rs::signature::{RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
    use aws_sdk_s3::config::{Credentials, SharedCredentialsProvider};
    use cairn_aws::{Account, DynamoTable, EcsLauncher, KmsSigner, S3Blobs, SecretsManager};
    use cairn_model::TaskId;
    use cairn_ports::{
        Access, Blobs, Change, Expect, Key, Launch, LaunchError, Launcher, Query, Table,
        TaskStatus, TokenSigner, Write, contract,
    };
    use cairn_tests::deployment::Deployment;
    use cairn_tests::ministack::{Ministack, REGION};
    use cairn_tests::wait_for;
    use reqwest::Method;
    use serde_json::json;

    static MINISTACK: LazyLock<Ministack> = LazyLock::new(Ministack::start);

    fn account(settings: &[(&str, &str)]) -> Account {
        account_at(&MINISTACK.root.url, settings)
    }

    fn account_at(endpoint: &str, settings: &[(&str, &str)]) -> Account {
        let keys = Credentials::new("test", "test", None, None, "test");
        let config = SdkConfig::builder()
            .behavior_version(BehaviorVersion::latest())
            .endpoint_url(endpoint)
            .region(Region::new(REGION))
            .credentials_provider(SharedCredentialsProvider::new(keys));
        Account::new(settings.iter().copied().collect(), config.build())
    }

    /// The harness blocks, so only the adapters' calls run in a runtime.
    fn run<T>(future: impl Future<Output = T>) -> T {
        static RUNTIME: LazyLock<tokio::runtime::Runtime> =
            LazyLock::new(|| tokio::runtime::Runtime::new().unwrap());
        RUNTIME.block_on(future)
    }

    fn table(name: &str) -> DynamoTable {
        let schema = |hash, range| json!([{"AttributeName": hash, "KeyType": "HASH"}, {"AttributeName": range, "KeyType": "RANGE"}]);
        let attributes = [("pk", "S"), ("sk", "S"), ("timer", "S"), ("due", "N")]
            .map(|(name, kind)| json!({"AttributeName": name, "AttributeType": kind}));
        let index = json!({"IndexName": "due", "KeySchema": schema("timer", "due"), "Projection": {"ProjectionType": "KEYS_ONLY"}});
        let table = json!({
            "TableName": name,
            "BillingMode": "PAY_PER_REQUEST",
            "AttributeDefinitions": attributes,
            "KeySchema": schema("pk", "sk"),
            "GlobalSecondaryIndexes": [index],
        });
        MINISTACK.root.call("dynamodb", "CreateTable", &table);
        DynamoTable::new(&account(&[("CAIRN_TABLE", name)])).unwrap()
    }

    fn bucket(name: &str) -> S3Blobs {
        MINISTACK.root.rest("s3", Method::PUT, &format!("/{name}"), "");
        S3Blobs::new(&account(&[("CAIRN_BUCKET", name)])).unwrap()
    }

    #[test]
    fn dynamodb_keeps_the_table_contract() {
        run(contract::table(&table("contract")));
    }

    #[test]
    fn a_query_reads_on_past_a_full_page() {
        let table = table("pages");
        let write = |number| Write {
            key: Key::new("large", number),
            expect: Expect::Absent,
            change: Change::Put { version: 1, body: "x".repeat(300_000), due: None },
        };
        run(table.commit((0..9).map(write).collect())).unwrap();
        assert_eq!(run(table.query(&Query::new("large", 8))).unwrap().len(), 8);
    }

    #[test]
    fn s3_keeps_the_blobs_contract() {
        run(contract::blobs(&bucket("contract")));
    }

    #[test]
    fn a_link_allows_one_method_on_one_object() {
        let (blobs, http) = (bucket("links"), cairn_tests::http_client());
        let [read, write] =
            [Access::Read, Access::Write].map(|access| run(blobs.link("a/one", access)).unwrap());
        let put = |url: &str| http.put(url).body("content").send().unwrap().status();
        assert_eq!(put(&write), 200);
        assert_eq!(http.get(&read).send().unwrap().text().unwrap(), "content");
        assert_eq!(put(&read), 403);
        assert_eq!(put(&write.replace("a/one", "a/two")), 403);
    }

    #[test]
    fn a_missing_bucket_is_an_error_and_not_a_missing_object() {
        let blobs = S3Blobs::new(&account(&[("CAIRN_BUCKET", "absent")])).unwrap();
        let error = run(blobs.get("state/any")).unwrap_err();
        assert!(format!("{error:#}").contains("s3://absent/state/any"), "{error:#}");
    }

    #[test]
    fn secrets_manager_keeps_the_secrets_contract() {
        let secrets = SecretsManager::new(&account(&[("CAIRN_SECRET_PREFIX", "cairn/")])).unwrap();
        run(contract::secrets(&secrets));
    }

    #[test]
    fn kms_signs_a_long_message_with_the_first_of_its_published_keys() {
        let kind = json!({"KeySpec": "RSA_2048", "KeyUsage": "SIGN_VERIFY"});
        let keys = [(); 2].map(|()| MINISTACK.root.call("kms", "CreateKey", &kind));
        let [current, previous] =
            keys.each_ref().map(|key| key["KeyMetadata"]["Arn"].as_str().unwrap());
        let settings = [("CAIRN_SIGNING_KEY", current), ("CAIRN_PREVIOUS_SIGNING_KEY", previous)];
        let signer = KmsSigner::new(&account(&settings)).unwrap();

        let message = vec![b'm'; 10_000];
        let signature = run(signer.sign(&message)).unwrap();
        let verifies = |key| {
            UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, key)
                .verify(&message, &signature)
                .is_ok()
        };
        let verdicts: Vec<bool> =
            run(signer.public_keys()).unwrap().into_iter().map(verifies).collect();
        assert_eq!(verdicts, [true, false]);
    }

    #[test]
    fn ecs_launches_an_attempt_once_and_reports_and_stops_its_task() {
        let deployment = Deployment::start(Ministack::start(), &[]);
        // A runner waits here for the answer to its claim, and so stays alive.
        let silent_api = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", silent_api.local_addr().unwrap());
        let scheduler = deployment.root().function("cairn-scheduler");
        let variables = scheduler["Environment"]["Variables"].as_object().unwrap();
        let mut settings: Vec<_> = variables
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str().unwrap_or_default()))
            .collect();
        settings.push(("CAIRN_URL", &url));
        let account = account_at(&deployment.ecs.url_for("cairn-scheduler"), &settings);
        let launcher = EcsLauncher::new(&account).unwrap();
        let launch = |token: &str| {
            let attempt = "1mc8s1w00abcde-0_1".parse().unwrap();
            run(launcher.launch(&Launch {
                attempt,
                token: token.into(),
                settings: Default::default(),
                host: None,
            }))
        };

        let task = launch("first").unwrap();
        assert_eq!(launch("first").unwrap(), task);
        assert_eq!(launch("changed").unwrap(), task, "by way of a ConflictException");
        assert!(
            matches!(launch(&"x".repeat(8192)), Err(LaunchError::Refused(why)) if why.contains("8192"))
        );
        assert_eq!(deployment.ecs.tasks().len(), 1);
        let (mut claim, _) = silent_api.accept().unwrap();
        claim.peek(&mut [0]).unwrap();
        assert_eq!(run(launcher.status(&task)).unwrap(), TaskStatus::Live);

        run(launcher.stop(&task)).unwrap();
        claim.write_all(b"HTTP/1.1 401 Unauthorized\r\ncontent-length: 0\r\n\r\n").unwrap();
        let reason = wait_for("the task to stop", || match run(launcher.status(&task)).unwrap() {
            TaskStatus::Stopped { reason } => Some(reason),
            _ => None,
        });
        assert!(reason.starts_with("Stopped by Cairn"), "{reason}");

        let forgotten = TaskId(format!("{}0", task.0));
        assert_eq!(run(launcher.status(&forgotten)).unwrap(), TaskStatus::Missing);
        run(launcher.stop(&forgotten)).unwrap();
    }
}
