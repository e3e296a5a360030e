deployment "dev" {
  inputs           = { environment = "dev", zones = 1 }
  deployment_group = deployment_group.automatic
}

# No rule covers this one, so it waits for a person.
deployment "prod" {
  inputs = { environment = "prod", zones = 3 }
}

deployment_group "automatic" {
  auto_approve_checks = [deployment_auto_approve.additive]
}

deployment_auto_approve "additive" {
  check {
    condition = context.plan.changes.remove == 0
    reason    = "The plan removes ${context.plan.changes.remove} resources."
  }
}

publish_output "services" {
  value = deployment.prod.services
}
