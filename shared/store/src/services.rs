//! What a service's references mean: its cluster, its contexts, its chart and the services before it.

use cairn_model::definition::Stack;
use cairn_model::imports::{Dependency, Reads};
use cairn_model::service::{
    Chart, ChartRepository, HelmRepository, Publisher, Resolved, Service, ServiceContext,
};
use cairn_model::tool::Tool;
use cairn_model::{Name, ObjectRef, StackName};

use crate::Catalog;

impl Catalog {
    pub(crate) fn complete_service(&self, stack: &mut Stack) -> Result<(), String> {
        let Some(mut service) = stack.settings.tool.service().cloned() else { return Ok(()) };
        let cluster = self.placement(stack)?.cluster;
        let defined = self.clusters.get(&cluster).map(|it| it.value.clone()).unwrap_or_default();
        let values = service.helm.as_ref().and_then(|helm| helm.values_config_map.as_ref());
        let context = |name: &Name| Ok((name.clone(), self.context(name)?));
        service.resolved = Resolved {
            cluster_name: cluster.name.to_string(),
            cluster_handle: defined.handle.unwrap_or_else(|| cluster.name.to_string()),
            cluster: defined.kubernetes,
            contexts: service.contexts.iter().map(context).collect::<Result<_, String>>()?,
            chart_repository: self.chart_repository(&service)?,
            values: values.map(|key| self.config_map_value(stack, key)).transpose()?.cloned(),
        };

        let dependencies = &mut stack.settings.dependencies;
        for Dependency { on, .. } in dependencies.iter_mut().filter(|it| it.reads.is_none()) {
            if let Some(target) = self.service_named(on.stack.as_str(), &cluster) {
                on.stack = target.clone();
            }
        }
        for Publisher { target, outputs } in
            service.resolved.contexts.values().flat_map(|it| it.publisher.clone())
        {
            let reads = Reads { all: outputs.is_empty(), required: outputs, ..Reads::default() };
            dependencies.push(Dependency { on: target, reads: Some(reads) });
        }
        stack.settings.tool = Tool::Service(Box::new(service));
        Ok(())
    }

    /// A service's own name is unique only in its cluster.
    fn service_named(&self, name: &str, cluster: &ObjectRef) -> Option<&StackName> {
        let is_it = |stack: &Stack| {
            stack.settings.tool.service().is_some_and(|it| it.name.as_str() == name)
                && self.placement(stack).is_ok_and(|it| it.cluster == *cluster)
        };
        self.live_stacks().find(|(_, record)| is_it(&record.stack)).map(|(target, _)| target)
    }

    fn context(&self, name: &Name) -> Result<ServiceContext, String> {
        let mut context = self.contexts.get(name).map(|it| it.value.clone()).ok_or_else(|| {
            format!(
                "the context {name} is not defined; sync a ServiceContext, or a stack that has it in publishContext"
            )
        })?;
        for map in std::mem::take(&mut context.config_maps) {
            let missing = || format!("there is no ConfigMap {map}, which the context {name} reads");
            let data = self.config_maps.get(&map).ok_or_else(missing)?.value.data.clone();
            context.configuration.extend(data.into_iter().map(|(key, text)| (key, text.into())));
        }
        Ok(context)
    }

    pub fn chart_repository(&self, service: &Service) -> Result<Option<HelmRepository>, String> {
        let Some(Chart::Published { repository, .. }) = service.helm.as_ref().map(|it| &it.chart)
        else {
            return Ok(None);
        };
        Ok(Some(match repository {
            ChartRepository::Named(name) => {
                let missing =
                    || format!("the HelmRepository {name} is not defined; sync a definition of it");
                self.helm_repositories.get(name).ok_or_else(missing)?.value.clone()
            }
            ChartRepository::Url(url) => {
                let mut defined = self.helm_repositories.values().map(|it| &it.value);
                let same = defined.find(|it| it.url == *url).cloned();
                same.unwrap_or_else(|| HelmRepository { url: url.clone(), credentials: None })
            }
        }))
    }
}
