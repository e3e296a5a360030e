//! The ports' contract, and what else the adapters promise, on the emulator.

mod on_aws {
    use std::sync::LazyLock;

    use aws_config::{BehaviorVersion, Region, SdkConfig};
    use aws_lc_rs::signature::{RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
    use aws_sdk_s3::config::{Credentials, SharedCredentialsProvider};
    use cairn_aws::{Account, DynamoTable, KmsSigner, S3Blobs, SecretsManager};
    use cairn_ports::{
        Access, Blobs, Change, Expect, Key, Query, Table, TokenSigner, Write, contract,
    };
    use cairn_tests::ministack::{Ministack, REGION};
    use reqwest::Method;
    use serde_json::json;

    static MINISTACK: LazyLock<Ministack> = LazyLock::new(Ministack::start);

    fn account(settings: &[(&str, &str)]) -> Account {
        let keys = Credentials::new("test", "test", None, None, "test");
        let config = SdkConfig::builder()
            .behavior_version(BehaviorVersion::latest())
            .endpoint_url(&MINISTACK.root.url)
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
}
