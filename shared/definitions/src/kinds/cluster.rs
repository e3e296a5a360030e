use cairn_model::definition::{Cluster, MAX_DEFINITION_BYTES, TaskSettings};
use cairn_model::service::{Eks, Kubernetes, SecretKey};
use cairn_model::{Name, ObjectRef};

use super::stack::local_name;
use super::{PROJECT, RECONCILIATION, check_size, service, variables, with_spec};
use crate::document::Metadata;
use crate::field::Unsupported::{self, Ignored};
use crate::field::{Field, Object};

const NOT_MANAGED: &str = "Cairn neither creates nor deletes Kubernetes clusters";

const UNSUPPORTED: [Unsupported; 9] = [
    Ignored("bindings", "they grant nothing here; bind its stacks, or give a role by label"),
    PROJECT,
    RECONCILIATION,
    Ignored("disableAI", "Cairn has no AI features"),
    Ignored("cloud", NOT_MANAGED),
    Ignored("cloudSettings", NOT_MANAGED),
    Ignored("nodePools", NOT_MANAGED),
    Ignored("protect", NOT_MANAGED),
    Ignored("providerRef", NOT_MANAGED),
];

/// Fargate's task sizes: CPU units, then the least memory, the most and the step, in MiB.
/// The smallest size also takes 512 MiB.
const SIZES: [(u32, u32, u32, u32); 7] = [
    (256, 1024, 2048, 1024),
    (512, 1024, 4096, 1024),
    (1024, 2048, 8192, 1024),
    (2048, 4096, 16_384, 1024),
    (4096, 8192, 30_720, 1024),
    (8192, 16_384, 61_440, 4096),
    (16_384, 32_768, 122_880, 8192),
];

// What ECS allows a task.
const MAX_SUBNETS: usize = 16;
const MAX_SECURITY_GROUPS: usize = 5;

pub(crate) fn cluster(whole: &Field) -> Option<(ObjectRef, Cluster)> {
    let document = with_spec(whole)?;
    let name = Metadata::read(&document).and_then(|metadata| metadata.reference());
    let namespace = name.as_ref().map(|it| it.namespace.clone()).unwrap_or_default();
    let cluster = document.get("spec").and_then(|it| spec(it, &namespace)).unwrap_or_default();
    check_size(whole, serde_json::to_vec(&cluster), MAX_DEFINITION_BYTES, "shorten its fields");
    Some((name?, cluster))
}

fn spec(field: &Field, namespace: &Name) -> Option<Cluster> {
    let known = [
        "handle",
        "maxTasks",
        "cpu",
        "memory",
        "image",
        "ecs",
        "tags",
        "metadata",
        "version",
        "kubernetes",
    ];
    let spec = field.plural_object(&known, &UNSUPPORTED)?;
    let (cpu, memory_mib) = size(&spec).unzip();
    Some(Cluster {
        handle: spec.get("handle").and_then(Field::word),
        max_tasks: spec.get("maxTasks").and_then(|field| field.integer(1..=1000)),
        task: TaskSettings {
            cpu,
            memory_mib,
            image: spec.get("image").and_then(Field::word),
            ..spec.get("ecs").and_then(network).unwrap_or_default()
        },
        kubernetes: Kubernetes {
            tags: service::texts(spec.get("tags")),
            metadata: spec.get("metadata").and_then(variables).unwrap_or_default(),
            version: spec.get("version").and_then(Field::word),
            ..spec.get("kubernetes").and_then(|it| access(it, namespace)).unwrap_or_default()
        },
    })
}

fn access(field: &Field, namespace: &Name) -> Option<Kubernetes> {
    let object = field.object(&["kubeconfigRef", "previewKubeconfigRef", "context", "eks"])?;
    let kubeconfig = |name| {
        let reference = object.get(name)?.object(&["name", "key", "namespace"])?;
        let key = reference.get("key").and_then(Field::word).unwrap_or("kubeconfig".to_owned());
        let name = local_name(&reference, namespace)?;
        Some(SecretKey { secret: ObjectRef { namespace: namespace.clone(), name }, key })
    };
    let eks = object.get("eks").and_then(|field| {
        let is_alone = ["kubeconfigRef", "context"].iter().all(|it| object.get(it).is_none());
        field.ensure((), is_alone, "can't go with kubeconfigRef or context; keep one way in");
        let eks = field.object(&["name", "region"])?;
        let word = |name| eks.require(name)?.word();
        let (name, region) = word("name").zip(word("region"))?;
        Some(Eks { name, region })
    });
    Some(Kubernetes {
        kubeconfig: kubeconfig("kubeconfigRef"),
        preview_kubeconfig: kubeconfig("previewKubeconfigRef"),
        context: object.get("context").and_then(Field::word),
        eks,
        ..Kubernetes::default()
    })
}

fn size(spec: &Object) -> Option<(u32, u32)> {
    let (cpu, memory) = match (spec.get("cpu"), spec.get("memory")) {
        (Some(cpu), Some(memory)) => (cpu, memory),
        (Some(_), None) => return spec.missing("memory", "sets cpu, so it needs memory too"),
        (None, Some(_)) => return spec.missing("cpu", "sets memory, so it needs cpu too"),
        (None, None) => return None,
    };
    let number = |field: &Field| field.node.text().and_then(|text| text.parse::<u32>().ok());
    let Some(&(units, least, most, step)) = SIZES.iter().find(|size| Some(size.0) == number(cpu))
    else {
        let sizes = SIZES.map(|size| size.0.to_string()).join(", ");
        return cpu.fail(format_args!("must be one of {sizes} (1024 is one vCPU)"));
    };
    let fits = |mib: &u32| {
        (least..=most).contains(mib) && (mib - least).is_multiple_of(step)
            || (units, *mib) == (256, 512)
    };
    let mib = number(memory).filter(fits).or_else(|| {
        let smallest = if units == 256 { "512, or " } else { "" };
        memory.fail(format_args!(
            "must be {smallest}{least} to {most} (MiB) in steps of {step} when cpu is {units}"
        ))
    })?;
    Some((units, mib))
}

fn network(field: &Field) -> Option<TaskSettings> {
    let ecs = field.object(&["cluster", "subnets", "securityGroups", "assignPublicIp"])?;
    let ids = |name: &str, prefix: &str, most: usize| {
        let ids = ecs.list(name, |item| {
            let id = item.word()?;
            let is_id = id.starts_with(prefix);
            item.ensure(id, is_id, format_args!("must be an id that starts with {prefix}"))
        });
        if let Some(field) = ecs.get(name).filter(|_| ids.len() > most) {
            field.error(format_args!("lists more than {most}, which is ECS's limit"));
        }
        ids
    };
    Some(TaskSettings {
        ecs_cluster: ecs.get("cluster").and_then(Field::word),
        subnets: ids("subnets", "subnet-", MAX_SUBNETS),
        security_groups: ids("securityGroups", "sg-", MAX_SECURITY_GROUPS),
        assign_public_ip: ecs.get("assignPublicIp").and_then(Field::boolean),
        ..TaskSettings::default()
    })
}
