required_providers {
  random = { source = "hashicorp/random", version = "~> 3.6" }
}

provider "random" "this" {}

variable "environment" {
  type = string
}

variable "zones" {
  type = number

  validation {
    condition     = var.zones >= 1
    error_message = "A network needs at least one zone."
  }
}

component "network" {
  source    = "./modules/network"
  inputs    = { environment = var.environment, zones = var.zones }
  providers = { random = provider.random.this }
}

# The subnets' names exist only once the network is applied, so the first round defers this.
component "service" {
  for_each  = component.network.subnets
  source    = "./modules/service"
  inputs    = { subnet = each.key }
  providers = { random = provider.random.this }
}

output "services" {
  type  = map(string)
  value = { for subnet, service in component.service : subnet => service.name }
}
